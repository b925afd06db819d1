"""Turning the newest messages into published outputs."""

import logging
import re
import time
from functools import partial
from typing import Any

from occlusion_ros.detection.detector import Detector
from occlusion_ros.detection.result import Result
from occlusion_ros.errors import OcclusionError
from occlusion_ros.outputs import OUTPUTS
from occlusion_ros.ros.health import Health
from occlusion_ros.ros.process import build_message
from occlusion_ros.ros.stage import Stage
from occlusion_ros.sources.assembly import Assembler, Messages
from occlusion_ros.sources.shot import Shot

_QUIET = 10.0  # seconds before the same fault is logged again
log = logging.getLogger(__name__)


class Worker:
    """The judge has a stage of its own, so it works while the next frame is detected, and delays no other output."""

    def __init__(self, detector: Detector, assembler: Assembler, publishers: dict[str, Any], health: Health) -> None:
        self.detector, self._assembler, self._publishers, self._health = detector, assembler, publishers, health
        self._logged: dict[str, float] = {}
        self._detecting, self._judging = (Stage(partial(health.note, "dropped"), self._on_fault) for _ in range(2))

    def wanted(self) -> list[str]:
        return [name for name, publisher in self._publishers.items() if publisher.get_subscription_count()]

    def submit(self, messages: Messages) -> None:
        self._detecting.submit(partial(self._detect, messages, time.monotonic()))

    def stop(self) -> None:
        self._detecting.stop()
        self._judging.stop()

    def _detect(self, messages: Messages, arrived: float) -> None:
        wanted = self.wanted()
        if not wanted:
            self._health.lacking = {}
            return
        shot, detector = self._assembler.decode(messages), self.detector
        lacking = {name: needed for name in wanted if name in OUTPUTS and (needed := OUTPUTS[name].lacking(shot))}
        names = [name for name in wanted if name in OUTPUTS and name not in lacking]
        judged = [name for name in names if OUTPUTS[name].needs_judge and detector.judge]
        names = [name for name in names if name not in judged]
        if judged and detector.judge and not detector.judge.loading.done():  # The other outputs go on meanwhile.
            lacking |= dict.fromkeys(judged, "the judge, which is still loading")
            judged = []
        if "camera_info" in wanted and shot.calibration:
            header = build_message.header(shot.stamp, shot.frame_id)
            self._publishers["camera_info"].publish(build_message.camera_info(shot.calibration, header))
        elif "camera_info" in wanted:
            lacking["camera_info"] = "the camera's camera_info"
        self._health.lacking = lacking
        if names or judged:
            result = detector(shot.rgb, shot.depth)
            self._publish(names, result, shot)
        if judged:
            self._judging.submit(partial(self._judge, judged, result, shot, arrived))
        else:
            self._finished(arrived)

    def _judge(self, names: list[str], result: Result, shot: Shot, arrived: float) -> None:
        self._publish(names, result, shot)
        self._finished(arrived)

    def _publish(self, names: list[str], result: Result, shot: Shot) -> None:
        header = build_message.header(shot.stamp, shot.frame_id)
        for name in names:
            self._publishers[name].publish(build_message(OUTPUTS[name].make(result, shot), header))

    def _finished(self, arrived: float) -> None:
        self._health.note("output")
        self._health.latencies.append(time.monotonic() - arrived)

    def _on_fault(self, error: Exception) -> None:
        self.report(str(error) if isinstance(error, OcclusionError) else f"unexpected fault: {error!r}")

    def report(self, fault: str) -> None:
        self._health.fault = fault
        self._health.note("fault")
        now, kind = time.monotonic(), re.sub(r"\d+", "", fault)
        recent = {logged: moment for logged, moment in self._logged.items() if now - moment < _QUIET}
        if kind not in recent and len(recent) < 20:
            self._logged = recent | {kind: now}  # Replaced and never changed, since several threads report.
            log.error("Skipping frames: %s", fault)
