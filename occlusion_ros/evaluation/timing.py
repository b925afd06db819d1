"""Timing whole detector calls and their stages, with PCL run between them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import cycle
from statistics import median
from time import perf_counter
from typing import Any

import cv2
import numpy as np

from occlusion_ros.detection.detector import Detector
from occlusion_ros.detection.frame import Frame, resize_depth
from occlusion_ros.detection.result import Result
from occlusion_ros.detection.thinning import thin
from occlusion_ros.detection.working_size import working_images
from occlusion_ros.evaluation.pcl import Pcl

Pair = tuple[np.ndarray, np.ndarray]


def at_size(pair: Pair, size: tuple[int, int]) -> Pair:
    return cv2.resize(pair[0], size[::-1], interpolation=cv2.INTER_AREA), resize_depth(pair[1], size)


def _read(result: Result) -> Any:
    """Results are made on demand, so a fair time includes asking for them."""
    return result.edges, result.ownership


def time_detector(detector: Detector, pairs: Sequence[Pair], seconds: float, pcl: Pcl | None) -> dict[str, float]:
    """Median milliseconds, going round `pairs` for about `seconds`."""
    times = defaultdict(list)

    def timed(stage: str, work: Callable[..., Any], *arguments: Any) -> Any:
        start = perf_counter()
        value = work(*arguments)
        times[stage].append(perf_counter() - start)
        return value

    detector(*pairs[0])
    deadline = perf_counter() + seconds
    for rgb, depth in cycle(pairs):
        timed("whole", lambda *images: _read(detector(*images)), rgb, depth)
        frame = timed("check", Frame.checked, rgb, depth)
        evidence = timed("model", detector.evidence, *timed("shrink", working_images, frame))
        edges = timed(
            "thin", lambda small, shape: thin(small.enlarged(shape), detector.threshold), evidence, frame.shape
        )
        timed("owners", _read, Result(edges, None, detector.settings))
        if pcl:
            pcl.labels(depth)
            times["PCL"].append(pcl.seconds)
        if perf_counter() > deadline and len(times["whole"]) >= 3:
            break
    return {stage: 1000 * median(values) for stage, values in times.items()}
