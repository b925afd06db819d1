"""The OFNet paper's protocol: edge (EPR) and orientation (OPR) precision and recall."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from occlusion_ros.evaluation.matching import match, same_owner

THRESHOLDS = np.arange(1, 100) / 100
_TOLERANCE = 0.0075  # of the image's diagonal
FOUND, TRUE, MATCHED, RIGHT, PREDICTED = range(5)  # the columns of a table of counts


def suppress_non_maxima(confidence: np.ndarray) -> np.ndarray:
    """The protocol's own NMS, which every published figure used; the detector thins in its own way."""
    triangle = np.array([1, 2, 3, 4, 5, 4, 3, 2, 1], np.float32) / 25
    smooth = cv2.sepFilter2D(confidence.astype(np.float32), -1, triangle, triangle, borderType=cv2.BORDER_REFLECT)
    dy, dx = np.gradient(smooth)
    dxx, (dyy, dxy) = np.gradient(dx, axis=1), np.gradient(dy)
    normal = np.arctan(dyy * np.sign(-dxy) / (dxx + 1e-5))
    y, x = np.indices(confidence.shape)
    beside = [
        map_coordinates(confidence, [y + side * np.sin(normal), x + side * np.cos(normal)], order=1, mode="nearest")
        for side in (1, -1)
    ]
    fade_y, fade_x = (np.minimum(np.minimum(axis, axis.max() - axis) / 5, 1) for axis in (y, x))
    return confidence * (1.01 * confidence >= np.maximum(*beside)) * fade_y * fade_x


def compare(edges: np.ndarray, theta: np.ndarray, truths: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
    """Per predicted pixel, whether it matched and whether its owner is right; then the true pixels not found."""
    predicted, angles = np.argwhere(edges), theta[edges]
    matched, right = np.zeros((2, len(predicted)), bool)
    missed = []
    for truth in truths:
        on_edge = np.isfinite(truth)
        true = np.argwhere(on_edge)
        mine, theirs = match(predicted, true, _TOLERANCE * np.hypot(*edges.shape))
        matched[mine] = True
        right[mine] |= same_owner(angles[mine], truth[on_edge][theirs])
        missed.append(np.delete(true, theirs, axis=0))
    return matched, right, np.concatenate(missed)


def count(edges: np.ndarray, theta: np.ndarray, truths: Sequence[np.ndarray]) -> list[int]:
    """One row of a table of counts."""
    matched, right, missed = compare(edges, theta, truths)
    true = sum(int(np.isfinite(truth).sum()) for truth in truths)
    return [true - len(missed), true, int(matched.sum()), int(right.sum()), len(matched)]


def count_image(confidence: np.ndarray, theta: np.ndarray, truths: Sequence[np.ndarray]) -> np.ndarray:
    """The table of counts for dense maps, a row for each threshold."""
    thin = suppress_non_maxima(confidence)
    return np.array([count(thin >= threshold, theta, truths) for threshold in THRESHOLDS])


def f_measure(recall: np.ndarray, precision: np.ndarray) -> np.ndarray:
    return 2 * recall * precision / np.maximum(recall + precision, 1e-12)


def rates(counts: np.ndarray, hits: int) -> tuple[np.ndarray, np.ndarray]:
    """Recall and precision. `hits` is MATCHED for EPR and RIGHT for OPR, whose recall is the plain one."""
    return counts[..., FOUND] / np.maximum(counts[..., TRUE], 1), counts[..., hits] / np.maximum(
        counts[..., PREDICTED], 1
    )


@dataclass(frozen=True)
class Curve:
    thresholds: np.ndarray
    recall: np.ndarray
    precision: np.ndarray

    def best(self) -> tuple[float, float]:
        """ODS and its threshold, interpolated between thresholds."""
        fine = np.linspace(self.thresholds[0], self.thresholds[-1], 100 * len(self.thresholds))
        scores = f_measure(*(np.interp(fine, self.thresholds, rate) for rate in (self.recall, self.precision)))
        return float(scores.max()), float(fine[scores.argmax()])

    def average_precision(self) -> float:
        recall, first = np.unique(self.recall, return_index=True)
        return float(np.interp(np.arange(101) / 100, recall, self.precision[first], left=0, right=0).sum() / 100)


def summarise(tables: np.ndarray, hits: int) -> tuple[Curve, dict[str, float]]:
    """From images x thresholds x counts to the pooled curve and its scores."""
    curve = Curve(THRESHOLDS, *rates(tables.sum(0), hits))
    each_best = tables[np.arange(len(tables)), f_measure(*rates(tables, hits)).argmax(1)]
    ods, threshold = curve.best()
    ois = float(f_measure(*rates(each_best.sum(0), hits)))
    return curve, {"ODS": ods, "OIS": ois, "AP": curve.average_precision(), "threshold": threshold}
