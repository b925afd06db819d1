"""Occlusion edges from depth alone, with no network."""

import cv2
import numpy as np

from occlusion_ros.detection.evidence import Evidence
from occlusion_ros.settings import Settings

LOG_UNITS = 1024  # Log depth is held as int16 in these units, where OpenCV is several times faster.
_NOISE_PER_METRE = 0.009  # Triangulation's relative error grows with distance; so must a step, to count.
_SQUARE = np.ones((3, 3), np.uint8)
_SHADOW = np.ones((7, 25), np.uint8)  # A projector's shadow lies beside the object, not above it.
_FLANK = 4  # pixels from a step to where the slope of each surface is measured


def bridged_log_depth(metres: np.ndarray) -> np.ndarray:
    """Log depth with the sensor's shadows filled from the surface they fall on; 0 in larger holes."""
    log = cv2.log(np.maximum(metres, np.float32(1e-4)))
    depth = cv2.addWeighted(log, LOG_UNITS, log, 0, 8 * LOG_UNITS, dtype=cv2.CV_16U).view(np.int16)
    cv2.copyTo(cv2.morphologyEx(depth, cv2.MORPH_CLOSE, _SQUARE), (depth == 0).view(np.uint8), depth)
    missing = (depth == 0).view(np.uint8)
    shadow = missing - cv2.morphologyEx(missing, cv2.MORPH_OPEN, _SHADOW)
    return cv2.copyTo(cv2.dilate(depth, _SHADOW), shadow, depth)


def _extended(image: np.ndarray, margin: int) -> np.ndarray:
    return cv2.copyMakeBorder(image, margin, margin, margin, margin, cv2.BORDER_REPLICATE)


def _rise(padded: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """How much farther the surface lies after each pixel, and before it, beyond what the slope explains."""
    size, margin = padded.shape[axis] - 2 * (_FLANK + 2), _FLANK + 2

    def along(image: np.ndarray, start: int, length: int) -> np.ndarray:
        return image[:, start : start + length] if axis else image[start : start + length]

    padded = padded[margin:-margin] if axis else padded[:, margin:-margin]
    span = size + 2 * _FLANK + 1
    first, second, third, fourth = (along(padded, start, span) for start in range(4))
    # The wide difference spans a blurred step; the narrow one says where it is steepest.
    change = cv2.addWeighted(cv2.subtract(fourth, first), 0.7, cv2.subtract(third, second), 0.3, 0)
    change *= cv2.min(cv2.min(first, second), cv2.min(third, fourth)) > 0
    before, here, after = (along(change, start, size + 1) for start in (0, _FLANK, 2 * _FLANK))
    low, high = cv2.min(before, after), cv2.max(before, after)
    farther_after = cv2.subtract(here, cv2.threshold(high, 0, 0, cv2.THRESH_TOZERO)[1])
    farther_before = cv2.subtract(cv2.threshold(low, 0, 0, cv2.THRESH_TRUNC)[1], here)
    return along(farther_after, 1, size), along(farther_before, 0, size)


def step_sizes(log_depth: np.ndarray) -> np.ndarray:
    """Each depth step, in LOG_UNITS, peaking on its nearer pixel."""
    padded = _extended(log_depth, _FLANK + 2)
    steps = cv2.max(cv2.max(*_rise(padded, 0)), cv2.max(*_rise(padded, 1)))
    return cv2.threshold(steps, 0, 0, cv2.THRESH_TOZERO, steps)[1]


def toward_nearer(log_depth: np.ndarray, reach: int = 3) -> np.ndarray:
    """2 x H x W vectors down the depth's slope."""
    direction = np.empty((2, *log_depth.shape), np.int16)
    padded = _extended(cv2.blur(log_depth, (reach, reach)), reach // 2)
    inner, gap = slice(reach // 2, -(reach // 2)), 2 * (reach // 2)
    cv2.subtract(padded[inner, :-gap], padded[inner, gap:], direction[0])
    cv2.subtract(padded[:-gap, inner], padded[gap:, inner], direction[1])
    return direction


def geometric_evidence(metres: np.ndarray, settings: Settings) -> Evidence:
    """Confidence is a half where a step just counts."""
    log_depth = cv2.medianBlur(bridged_log_depth(metres), 3)
    steps = step_sizes(log_depth).astype(np.float32)
    least = np.maximum(
        metres * np.float32(_NOISE_PER_METRE * LOG_UNITS), np.log1p(settings.min_step) * LOG_UNITS, dtype=np.float32
    )
    # Dividing by the crest's size, not each pixel's own, keeps a large step's ridge from having a flat top.
    confidence = cv2.divide(steps, cv2.add(cv2.dilate(steps, _SQUARE), least, least), steps, scale=255)
    return Evidence(cv2.convertScaleAbs(confidence), toward_nearer(log_depth))
