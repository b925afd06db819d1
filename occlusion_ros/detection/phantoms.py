"""Which depths to drop, given a network's chance for each that it is a phantom."""

import cv2
import numpy as np

from occlusion_ros.detection.depth_profiles import NOWHERE
from occlusion_ros.detection.working_size import shrink_factor

_LEAST_CHANCE = 0.05  # at which a depth is dropped
_SURE = 0.125  # the most, at which a depth gives a point
_GOOD_BUDGET = 0.03  # the share of a frame's good pixels that may go with the phantoms, by the network's own reckoning
_GUARD_REACH = 8  # pixels, at the working size
_AS_NEAR, _SAME_SURFACE = np.float32(1.03), np.float32(1.005)
_CHANCES = np.arange(256) / 255


def likely_phantoms(chance: np.ndarray, metres: np.ndarray) -> np.ndarray:
    """The likeliest go first, until the budget is spent. A stereo camera spends it all, and others do not."""
    seen = metres > 0
    good = cv2.calcHist([chance], [0], seen.view(np.uint8), [256], [0, 256]).ravel() * (1 - _CHANCES)
    too_dear = np.cumsum(good[::-1]) > _GOOD_BUDGET * good.sum()
    dropped = seen & (chance >= max(round(255 * _LEAST_CHANCE), np.count_nonzero(too_dear)))
    return dropped & ~_obstacles(np.where(seen, metres, NOWHERE), dropped)


def trusted_depth(chance: np.ndarray, metres: np.ndarray) -> np.ndarray:
    """Only the depths fit to place a point at: those beyond doubt, and those that one close by confirms."""
    sure, window = (chance < 255 * _SURE) & (metres > 0), np.ones((4 * shrink_factor(metres.shape) + 1,) * 2, np.uint8)
    nearest = cv2.erode(np.where(sure, metres, NOWHERE), window)
    return metres * (sure | (np.maximum(metres, nearest) < np.minimum(metres, nearest) * _SAME_SURFACE))


def _obstacles(metres: np.ndarray, dropped: np.ndarray) -> np.ndarray:
    """The nearest pixels along a row or column, where a thin thing would be cut or nothing as near would remain."""
    row = np.ones((1, 2 * _GUARD_REACH * shrink_factor(metres.shape) + 1), np.uint8)
    remaining, behind = np.where(dropped, NOWHERE, metres), metres * _AS_NEAR
    nearest = cv2.erode(remaining, row * row.T)
    # A thin crest may be the blurred tail of something nearer; with nothing nearer about, it is a thing itself.
    last, credible = nearest > behind, nearest * _AS_NEAR > metres
    kept = np.zeros_like(dropped)
    for line in (row, row.T):
        thin = cv2.morphologyEx(metres, cv2.MORPH_CLOSE, line) > behind
        severed = thin & (cv2.erode(remaining, line) > metres * _SAME_SURFACE)
        kept |= (metres <= cv2.erode(metres, line)) & (last | (severed & credible))
    return kept
