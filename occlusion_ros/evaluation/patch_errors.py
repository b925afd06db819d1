"""The patch paper's three error rates, against labels made from depth."""

import numpy as np

from occlusion_ros.detection.detector import Detector
from occlusion_ros.detection.frame import Frame
from occlusion_ros.detection.learned import patch_scores
from occlusion_ros.detection.patches import patch_labels
from occlusion_ros.detection.working_size import working_images
from occlusion_ros.errors import OcclusionError


class PatchErrors:
    def __init__(self, detector: Detector) -> None:
        if not detector.info.architecture.patches:
            raise OcclusionError(f"patch errors are for the patch models, not {detector.settings.model}")
        self._detector = detector
        self._histograms = np.zeros((2, 256), int)  # of the scores of plain patches, and of edge patches

    def add(self, rgb: np.ndarray | None, depth: np.ndarray | None) -> None:
        detector, stride = self._detector, self._detector.settings.stride
        rgb, metres = working_images(Frame.checked(rgb, depth))
        assert detector.runtime and rgb is not None and metres is not None
        labels = patch_labels(metres)[::stride, ::stride]
        scores = patch_scores(detector.runtime, detector.info, rgb, metres, detector.settings)
        for label, histogram in enumerate(self._histograms):
            histogram += np.bincount(scores[: len(labels), : labels.shape[1]][labels == label], minlength=256)

    def rates(self) -> dict[str, dict[str, float]]:
        """At a softmax of one half, and at the strictest thresholds that stay within two false-alarm rates."""
        plain, edges = self._histograms.sum(1)
        below = np.pad(self._histograms.cumsum(1), ((0, 0), (1, 0)))  # patches under each threshold
        false_alarms, misses = plain - below[0], below[1]
        thresholds = {"softmax 0.5": 128}
        thresholds |= {
            f"{rate:.1%} false alarms": int(np.argmax(false_alarms <= rate * plain)) for rate in (0.05, 0.154)
        }
        return {
            name: {
                "overall": (false_alarms[level] + misses[level]) / max(plain + edges, 1),
                "false alarms": false_alarms[level] / max(plain, 1),
                "misses": misses[level] / max(edges, 1),
            }
            for name, level in thresholds.items()
        }
