"""Checked input: colour and depth on one pixel grid."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from occlusion_ros.errors import OcclusionError

LONGEST_SIDE = 8192
_MISSING_16_BIT = 65535
_NEAREST, _FARTHEST = 1e-3, 1e6  # Float depth outside these bounds is a driver's mark for "missing".


def check_size(height: int, width: int, what: str) -> None:
    if not (0 < height <= LONGEST_SIDE and 0 < width <= LONGEST_SIDE):
        raise OcclusionError(f"{what} is {width} x {height} pixels; each side must be 1 to {LONGEST_SIDE}")


def to_metres(depth: np.ndarray) -> np.ndarray:
    """A new float32 array with 0 wherever the depth is missing."""
    if depth.dtype == np.uint16:
        present = cv2.threshold(depth, _MISSING_16_BIT - 1, 0, cv2.THRESH_TOZERO_INV)[1]
        metres = present.astype(np.float32)
        return np.multiply(metres, np.float32(0.001), out=metres)
    metres = np.fmax(depth, 0, dtype=np.float32, order="C")  # fmax takes 0 over NaN.
    cv2.threshold(metres, _FARTHEST, 0, cv2.THRESH_TOZERO_INV, metres)
    return cv2.threshold(metres, _NEAREST, 0, cv2.THRESH_TOZERO, metres)[1]


def resize_depth(depth: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Never interpolate: that would invent surfaces between near and far."""
    if depth.shape == shape:
        return depth
    return cv2.resize(depth, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)


def _describe(value: object) -> str:
    return f"{value.dtype} of shape {value.shape}" if isinstance(value, np.ndarray) else type(value).__name__


@dataclass(frozen=True)
class Frame:
    rgb: np.ndarray | None  # H x W x 3 uint8
    depth: np.ndarray | None  # H x W in the caller's type and unit; our own copy
    shape: tuple[int, int]

    @classmethod
    def checked(cls, rgb: np.ndarray | None, depth: np.ndarray | None) -> "Frame":
        if rgb is not None:
            if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
                raise OcclusionError(f"colour must be an H x W x 3 uint8 array, not {_describe(rgb)}")
            check_size(rgb.shape[0], rgb.shape[1], "the colour image")
        if depth is None:
            if rgb is None:
                raise OcclusionError("there is neither colour nor depth")
            return cls(rgb, None, rgb.shape[:2])

        is_image = isinstance(depth, np.ndarray) and depth.ndim >= 2 and depth.shape[2:] in ((), (1,))
        if not is_image or not (depth.dtype.kind == "f" or depth.dtype.type is np.uint16):
            raise OcclusionError(f"depth must be H x W, in uint16 millimetres or float metres, not {_describe(depth)}")
        height, width = depth.shape[:2]
        check_size(height, width, "the depth image")
        shape = (height, width) if rgb is None else rgb.shape[:2]
        if abs(height * shape[1] / width - shape[0]) > 1 + 0.01 * shape[0]:
            raise OcclusionError(
                f"depth of {width} x {height} cannot be registered to colour of {shape[1]} x {shape[0]}: their "
                "proportions differ. Turn on the camera's alignment, or use depth alone"
            )
        own = depth.reshape(height, width).astype(depth.dtype.newbyteorder("="), order="C")
        return cls(rgb, resize_depth(own, shape), shape)


def checked_camera_matrix(k: ArrayLike) -> np.ndarray:
    matrix = np.asarray(k, float)
    if matrix.size != 9 or not np.isfinite(matrix).all() or min(matrix.flat[0], matrix.flat[4]) <= 0:
        raise OcclusionError(f"a camera matrix is 3 x 3 with positive focal lengths, not {matrix.tolist()}")
    return matrix.reshape(3, 3)
