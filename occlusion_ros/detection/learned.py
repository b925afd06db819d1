"""Running an exported network on a frame."""

import cv2
import numpy as np

from occlusion_ros.detection.evidence import Evidence
from occlusion_ros.detection.geometric import bridged_log_depth, toward_nearer
from occlusion_ros.detection.patches import fuse_patches
from occlusion_ros.errors import OcclusionError
from occlusion_ros.runtimes.model_file import SIZE_MULTIPLE, SMALLEST_SIDE, ModelInfo, Runtime
from occlusion_ros.settings import Settings


def _padded(image: np.ndarray) -> np.ndarray:
    below, right = (max(-side % SIZE_MULTIPLE, SMALLEST_SIDE - side) for side in image.shape[:2])
    if below or right:
        return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE)
    return np.ascontiguousarray(image)


def check_stride(info: ModelInfo, settings: Settings) -> None:
    if info.architecture.patches and settings.stride % info.patch_stride:
        raise OcclusionError(f"this model scores a patch every {info.patch_stride} pixels: set stride to that")


def run_network(
    runtime: Runtime, info: ModelInfo, rgb: np.ndarray | None, metres: np.ndarray | None, settings: Settings
) -> list[np.ndarray]:
    """The outputs that the model has, each as channels x rows x columns, padded."""
    if rgb is None:  # Networks that take depth alone were taught that black means no colour.
        assert metres is not None
        rgb = np.zeros((*metres.shape, 3), np.uint8)
    padded_depth = _padded(metres) if metres is not None and "depth" in info.architecture.graph_inputs else None
    return [output[0] for output in runtime(info.feed(_padded(rgb), padded_depth, settings.min_step))]


def patch_scores(
    runtime: Runtime, info: ModelInfo, rgb: np.ndarray | None, metres: np.ndarray | None, settings: Settings
) -> np.ndarray:
    skip = settings.stride // info.patch_stride
    return run_network(runtime, info, rgb, metres, settings)[0][0, ::skip, ::skip]


def learned_evidence(
    runtime: Runtime, info: ModelInfo, rgb: np.ndarray | None, metres: np.ndarray | None, settings: Settings
) -> Evidence:
    height, width = next(image for image in (rgb, metres) if image is not None).shape[:2]
    if info.architecture.patches:
        fused = fuse_patches(patch_scores(runtime, info, rgb, metres, settings), settings.stride, settings.fwhm)
        toward_owner = None if metres is None else toward_nearer(cv2.blur(bridged_log_depth(metres), (9, 9)), 4)
        return Evidence(np.ascontiguousarray(fused[:height, :width]), toward_owner)
    confidence, direction = run_network(runtime, info, rgb, metres, settings)
    return Evidence(
        np.ascontiguousarray(confidence[0, :height, :width]),
        np.bitwise_xor(direction[:, : (height + 1) // 2, : (width + 1) // 2], 128).view(np.int8),
    )
