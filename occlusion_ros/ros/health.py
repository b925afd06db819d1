"""What the node has seen lately, and the verdict drawn from it: why there is no output, and the cure."""

import time
from collections import defaultdict, deque
from dataclasses import dataclass
from statistics import median
from threading import Lock

OK, WARN, ERROR = range(3)
PATIENCE = 2.0  # seconds


@dataclass(frozen=True)
class Stream:
    topic: str
    publishers: int


class Health:
    """Events are named `rgb`, `rgb info`, `pair`, `output`, `dropped`, `fault` and so on."""

    def __init__(self) -> None:
        self._started, self._lock = time.monotonic(), Lock()
        self._times: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=1000))
        self.totals: dict[str, int] = defaultdict(int)
        self.latencies: deque[float] = deque(maxlen=60)
        self.fault = ""
        self.lacking: dict[str, str] = {}  # from a subscribed output to the input that it waits for

    def note(self, event: str) -> None:
        with self._lock:
            self._times[event].append(time.monotonic())
            self.totals[event] += 1

    def rate(self, event: str) -> float:
        with self._lock:
            since = time.monotonic() - PATIENCE
            return sum(moment > since for moment in self._times[event]) / PATIENCE

    def lost_share(self, stream: str) -> float:
        """Drivers send a camera_info with each image, and being small it gets through when the image does not."""
        sent = self.rate(f"{stream} info")
        return max(0.0, 1 - self.rate(stream) / sent) if sent >= 5 else 0.0

    def figures(self, streams: dict[str, Stream]) -> dict[str, str]:
        figures = {f"{event} rate (Hz)": f"{self.rate(event):.1f}" for event in (*streams, "pair", "output")}
        figures |= {f"{name} topic": stream.topic for name, stream in streams.items()}
        figures["latency (ms)"] = f"{1000 * median(list(self.latencies) or [0]):.1f}"
        return figures | {"dropped frames": str(self.totals["dropped"]), "bad frames": str(self.totals["fault"])}

    def verdict(
        self, streams: dict[str, Stream], problem: str, gap: float, max_gap: float, listeners: bool
    ) -> tuple[int, str]:
        if time.monotonic() - self._started < 1.5 * PATIENCE and not self.rate("pair"):
            return OK, "starting"
        if problem:
            return ERROR, problem
        transport = (
            "raise net.core.rmem_max to 4194304, make the camera's topics reliable, "
            "give its process a larger shared-memory segment (config/fastdds.xml), or use a compressed transport"
        )
        for name, stream in streams.items():
            if self.rate(name):
                continue
            if not stream.publishers:
                return ERROR, f"nobody publishes {stream.topic}: start the camera's driver, or correct {name}_topic"
            if self.lost_share(name):
                return (
                    ERROR,
                    f"{stream.topic} is silent though its camera_info arrives; if it is sent, {transport}",
                )
            return ERROR, f"{stream.topic} has a publisher but is silent: check the camera, and any QoS override"
        if not self.rate("pair"):
            measured = f"are {1000 * gap:.0f} ms apart, over the {1000 * max_gap:.0f} ms allowed"
            return ERROR, f"the nearest colour and depth stamps {measured}: synchronise the camera, or raise max_gap"
        if self.rate("fault"):
            return WARN if self.rate("output") else ERROR, self.fault
        if self.lacking:
            return WARN, "; ".join(
                f"{output} is silent for lack of {needed}" for output, needed in self.lacking.items()
            )
        for name, stream in streams.items():
            if (share := self.lost_share(name)) > 0.2 and self.totals[name] > 2 * PATIENCE * self.rate(name):
                return WARN, f"{share:.0%} of the frames on {stream.topic} are lost in transport: {transport}"
        return OK, "running" if listeners else "idle: no output has a subscriber"
