"""Which depths to drop, given a network's chance for each that it is a phantom."""

import cv2
import numpy as np

from occlusion_ros.detection.depth_profiles import NOWHERE
from occlusion_ros.detection.working_size import shrink_factor

# Each is a least chance, and the share of a frame's good pixels that is expected to go with those above it, at most.
# Suspects may cost much, but never most of a noisy frame; slight doubts count only where they cost little.
_BUDGETS = ((0.117, 0.06), (0.03, 0.01))
_GUARD_REACH = 8  # pixels, at the working size
_SAME_SURFACE, _AS_NEAR, _STANDS_OUT = 1.005, 1.025, 1.05  # ratios of depth
_CHANCES = np.arange(256) / 255


def likely_phantoms(chance: np.ndarray, metres: np.ndarray) -> np.ndarray:
    """The likeliest go first, as far as either budget allows."""
    seen = metres > 0
    good = cv2.calcHist([chance], [0], seen.view(np.uint8), [256], [0, 256]).ravel() * (1 - _CHANCES)
    lost = np.cumsum(good[::-1])
    level = min(max(round(255 * least), int(np.sum(lost > share * lost[-1]))) for least, share in _BUDGETS)
    # A large frame is guarded in cells, each as near as its nearest pixel and as suspect as its worst.
    factor = shrink_factor(metres.shape)
    cell = np.ones((factor, factor), np.uint8)
    nearest, worst = (
        np.ascontiguousarray(extreme(image, cell, anchor=(0, 0))[::factor, ::factor])
        for extreme, image in ((cv2.erode, np.where(seen, metres, NOWHERE)), (cv2.dilate, chance))
    )
    spared = nearest * _obstacles(nearest, worst, worst >= level)
    spared = cv2.resize(spared, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST_EXACT)
    return (chance >= level) & (metres > spared[: len(metres), : metres.shape[1]])


def _obstacles(metres: np.ndarray, chance: np.ndarray, dropped: np.ndarray) -> np.ndarray:
    """The nearest pixels along a row or column, where a thin thing would be cut or nothing as near would remain."""
    row = np.ones((1, 2 * _GUARD_REACH + 1), np.uint8)
    remaining = np.where(dropped, NOWHERE, metres)
    nearest = cv2.erode(remaining, row * row.T)
    # A thin crest may be the blurred tail of something nearer; with nothing nearer about, it is a thing itself.
    last, credible = nearest > metres * _AS_NEAR, nearest * _AS_NEAR > metres
    # Of pixels on one surface, the least suspect stands for the rest.
    rank = metres * (1 + (_SAME_SURFACE - 1) / 255 * chance)
    kept = np.zeros_like(dropped)
    for line in (row, row.T):
        thin = cv2.morphologyEx(metres, cv2.MORPH_CLOSE, line) > metres * _STANDS_OUT
        severed = thin & (cv2.erode(remaining, line) > metres * _SAME_SURFACE)
        kept |= (rank <= cv2.erode(rank, line)) & (last | (severed & credible))
    return kept
