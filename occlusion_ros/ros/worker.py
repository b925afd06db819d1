"""The thread that turns the newest messages into published outputs."""

import logging
import re
import time
from collections import deque
from statistics import median
from threading import Condition, Thread
from typing import Any

from occlusion_ros.detection.detector import Detector
from occlusion_ros.errors import OcclusionError
from occlusion_ros.outputs import OUTPUTS
from occlusion_ros.ros.health import Health
from occlusion_ros.ros.process import build_message
from occlusion_ros.sources.assembly import Assembler, Messages

_CATCH_UP = 0.06  # seconds
_QUIET = 10.0  # seconds before the same fault is logged again
log = logging.getLogger(__name__)


class Worker:
    """Works on the newest frame, so a slow model lowers the rate and builds no lag.

    A stock transport delivers frames in bursts. Older ones are kept only as far as they can be done in `_CATCH_UP`.
    """

    def __init__(self, detector: Detector, assembler: Assembler, publishers: dict[str, Any], health: Health) -> None:
        self.detector, self._assembler, self._publishers, self._health = detector, assembler, publishers, health
        self._waiting: deque[tuple[Messages, float]] = deque()
        self._durations = deque([_CATCH_UP], maxlen=5)
        self._stopping, self._changed = False, Condition()
        self._logged: dict[str, float] = {}
        self._thread = Thread(target=self._run, daemon=True)
        self._thread.start()

    def wanted(self) -> list[str]:
        return [name for name, publisher in self._publishers.items() if publisher.get_subscription_count()]

    def submit(self, messages: Messages) -> None:
        with self._changed:
            duration = max(median(self._durations), _CATCH_UP / 8)
            while self._waiting and (len(self._waiting) + 1) * duration > _CATCH_UP:
                self._waiting.popleft()
                self._health.note("dropped")
            self._waiting.append((messages, time.monotonic()))
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._stopping)
                if self._stopping:
                    return
                messages, arrived = self._waiting.popleft()
            try:
                self._process(messages, arrived)
            except Exception as error:  # noqa: BLE001  (no frame may end the node)
                self.report(str(error) if isinstance(error, OcclusionError) else f"unexpected fault: {error!r}")

    def _process(self, messages: Messages, arrived: float) -> None:
        wanted = self.wanted()
        if not wanted:
            self._health.lacking = {}
            return
        start, shot = time.monotonic(), self._assembler.decode(messages)
        header = build_message.header(shot.stamp, shot.frame_id)
        lacking = {name: needed for name in wanted if name in OUTPUTS and (needed := OUTPUTS[name].lacking(shot))}
        detector = self.detector
        judged = [name for name in wanted if name in OUTPUTS and OUTPUTS[name].needs_judge and name not in lacking]
        if judged and detector.judge and not detector.judge.loading.done():  # The other outputs go on meanwhile.
            lacking |= dict.fromkeys(judged, "the judge, which is still loading")
        if "camera_info" in wanted and shot.calibration:
            self._publishers["camera_info"].publish(build_message.camera_info(shot.calibration, header))
        elif "camera_info" in wanted:
            lacking["camera_info"] = "the camera's camera_info"
        self._health.lacking = lacking
        if names := [name for name in wanted if name in OUTPUTS and name not in lacking]:
            result = detector(shot.rgb, shot.depth)
            for name in names:
                self._publishers[name].publish(build_message(OUTPUTS[name].make(result, shot), header))
        with self._changed:
            self._durations.append(time.monotonic() - start)
        self._health.note("output")
        self._health.latencies.append(time.monotonic() - arrived)

    def report(self, fault: str) -> None:
        self._health.fault = fault
        self._health.note("fault")
        now, kind = time.monotonic(), re.sub(r"\d+", "", fault)
        self._logged = {logged: moment for logged, moment in self._logged.items() if now - moment < _QUIET}
        if kind not in self._logged and len(self._logged) < 20:
            self._logged[kind] = now
            log.error("Skipping frames: %s", fault)
