"""Large frames are detected at a whole fraction of their size, which bounds the time."""

import math

import cv2
import numpy as np

from occlusion_ros.detection.frame import Frame, resize_depth, to_metres
from occlusion_ros.runtimes.model_file import LARGEST_SIDE

_MOST_PIXELS = 960 * 540


def shrink_factor(shape: tuple[int, ...]) -> int:
    return math.ceil(max(math.sqrt(shape[0] * shape[1] / _MOST_PIXELS), max(shape[:2]) / LARGEST_SIDE))


def working_images(frame: Frame) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Colour, and depth in metres."""
    factor = shrink_factor(frame.shape)
    height, width = (-(-side // factor) for side in frame.shape)
    rgb = frame.rgb
    if rgb is not None and factor > 1:
        # Averaging is fast only for halving; beyond that, halve an image sampled at twice the size.
        rgb = cv2.resize(rgb, (2 * width, 2 * height)) if factor > 2 else rgb
        rgb = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_LINEAR)
    return rgb, None if frame.depth is None else to_metres(resize_depth(frame.depth, (height, width)))
