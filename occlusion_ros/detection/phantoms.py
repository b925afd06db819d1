"""Which depths to drop, given a network's chance for each that it is a phantom."""

import cv2
import numpy as np

from occlusion_ros.detection.depth_profiles import NOWHERE
from occlusion_ros.detection.working_size import shrink_factor

_LEAST_CHANCE = 0.1
_GOOD_BUDGET = 0.027  # the share of a frame's good pixels that may go with the phantoms, by the network's own reckoning
_GUARD_REACH = 8  # pixels, at the working size
_AS_NEAR = 0.03
_CHANCES = np.arange(256) / 255


def likely_phantoms(chance: np.ndarray, metres: np.ndarray) -> np.ndarray:
    """The likeliest go first, until the budget is spent. A stereo camera spends it all, and others do not."""
    seen = metres > 0
    good = cv2.calcHist([chance], [0], seen.view(np.uint8), [256], [0, 256]).ravel() * (1 - _CHANCES)
    too_dear = np.cumsum(good[::-1]) > _GOOD_BUDGET * good.sum()
    dropped = seen & (chance >= max(round(255 * _LEAST_CHANCE), np.count_nonzero(too_dear)))
    return dropped & ~_last_traces(np.where(seen, metres, NOWHERE), dropped)


def _last_traces(metres: np.ndarray, dropped: np.ndarray) -> np.ndarray:
    """Where nothing as near would remain close by, each row's and column's nearest pixel, so no obstacle can vanish."""
    row = np.ones((1, 2 * _GUARD_REACH * shrink_factor(metres.shape) + 1), np.uint8)
    nearest_kept = cv2.erode(np.where(dropped, NOWHERE, metres), row * row.T)
    crest = metres <= np.maximum(cv2.erode(metres, row), cv2.erode(metres, row.T))
    return crest & (nearest_kept > metres * np.float32(1 + _AS_NEAR))
