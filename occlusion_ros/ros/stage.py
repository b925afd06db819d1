"""A thread that works on the newest frame, so that slow work lowers the rate and builds no lag."""

import time
from collections import deque
from collections.abc import Callable
from statistics import median
from threading import Condition, Thread

_CATCH_UP = 0.06  # seconds


class Stage:
    """A stock transport delivers frames in bursts. Older jobs are kept as far as they can be done in `_CATCH_UP`."""

    def __init__(self, on_drop: Callable[[], None], on_fault: Callable[[Exception], None]) -> None:
        self._on_drop, self._on_fault = on_drop, on_fault
        self._waiting: deque[Callable[[], None]] = deque()
        self._durations = deque([_CATCH_UP], maxlen=5)
        self._stopping, self._changed = False, Condition()
        self._thread = Thread(target=self._run, daemon=True)
        self._thread.start()

    def submit(self, job: Callable[[], None]) -> None:
        with self._changed:
            duration = max(median(self._durations), _CATCH_UP / 8)
            while self._waiting and (len(self._waiting) + 1) * duration > _CATCH_UP:
                self._waiting.popleft()
                self._on_drop()
            self._waiting.append(job)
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
                job = self._waiting.popleft()
            start = time.monotonic()
            try:
                job()
            except Exception as error:  # noqa: BLE001  (no frame may end the node)
                self._on_fault(error)
            with self._changed:
                self._durations.append(time.monotonic() - start)
