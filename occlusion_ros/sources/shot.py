"""One moment from a camera or a recording, ready for the detector."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from occlusion_ros.sources.calibration import Calibration

SECOND = 1_000_000_000


@dataclass(frozen=True)
class Shot:
    name: str
    stamp: int  # nanoseconds
    rgb: np.ndarray | None
    depth: np.ndarray | None  # registered to the colour; uint16 millimetres or float32 metres
    calibration: Calibration | None = None
    frame_id: str = "camera_optical_frame"
    depth_stamp: int = 0  # 0 when it is the same
    depth_units: float = 1000  # a metre, in the files that it came from
    arrival: int = 0  # when a bag recorded it


@dataclass(frozen=True)
class Recording:
    """Shots are loaded on demand: skipping is cheap, and one bad frame raises without ending the rest."""

    loaders: Iterator[Callable[[], Shot]]
    length: int | None = None
    rate: float = 30.0
    transforms: Callable[[], Iterator[tuple[str, int, Any]]] = lambda: iter(())  # topic, time, TF message

    def select(self, frames: slice) -> Iterator[Callable[[], Shot]]:
        return islice(self.loaders, frames.start, frames.stop, frames.step)
