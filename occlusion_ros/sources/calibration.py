"""A camera's intrinsics, and the transforms between frames."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

_SAME_WITHIN = 0.01  # of the focal length


@dataclass(frozen=True)
class Calibration:
    """The fields of a CameraInfo, hashable."""

    width: int
    height: int
    k: tuple[float, ...]
    d: tuple[float, ...] = ()
    distortion_model: str = "plumb_bob"
    r: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
    p: tuple[float, ...] = (0.0,) * 12

    @classmethod
    def pinhole(cls, shape: tuple[int, ...], fx: float, fy: float, cx: float, cy: float) -> "Calibration":
        k = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], float)
        return cls(shape[1], shape[0], tuple(k.flat), p=tuple(np.column_stack([k, np.zeros(3)]).flat))

    @classmethod
    def from_message(cls, info: Any, rectified: bool = False) -> "Calibration | None":
        """None for an uncalibrated camera. A rectified image follows P, and has no distortion."""
        # ROS 1 spells these fields in capitals.
        k, d, r, p = (tuple(map(float, getattr(info, n if hasattr(info, n) else n.upper()))) for n in "kdrp")
        if not (info.width and info.height and k[0] > 0 and k[4] > 0 and np.isfinite(k + d + r + p).all()):
            return None
        if rectified and p[0] > 0 and p[5] > 0:
            k, d = p[0:3] + p[4:7] + p[8:11], (0.0,) * len(d)
        return cls(info.width, info.height, k, d, info.distortion_model, r, p)

    @property
    def matrix(self) -> np.ndarray:
        return np.reshape(self.k, (3, 3))

    def fits(self, shape: tuple[int, ...]) -> bool:
        """Whether it can describe an image of this shape; after a change of mode it cannot."""
        return abs(self.height * shape[1] / self.width - shape[0]) <= 1 + 0.01 * shape[0]

    def scaled_to(self, shape: tuple[int, ...]) -> "Calibration":
        if (self.height, self.width) == shape[:2]:
            return self
        x, y = shape[1] / self.width, shape[0] / self.height
        scaling = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
        k, p = (tuple((scaling @ np.reshape(values, (3, -1))).flat) for values in (self.k, self.p))
        return replace(self, width=shape[1], height=shape[0], k=k, p=p)

    def same_view(self, other: "Calibration") -> bool:
        shape = (self.height, self.width)
        return (
            other.fits(shape) and np.abs(other.scaled_to(shape).matrix - self.matrix).max() < _SAME_WITHIN * self.k[0]
        )

    def rays(self) -> np.ndarray:
        """H x W x 2: each pixel's x and y at a depth of 1."""
        pixels = np.indices((self.width, self.height), np.float32).T.reshape(-1, 1, 2)
        undistort = cv2.fisheye.undistortPoints if self.distortion_model == "equidistant" else cv2.undistortPoints
        known = len(self.d) in (4, 5, 8, 12, 14)
        return undistort(pixels, self.matrix, np.array(self.d) if known else np.zeros(4)).reshape(self.height, -1, 2)


class TransformTree:
    """The latest transform of each frame to its parent. A camera's own frames are rigid, so time is ignored."""

    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, np.ndarray]] = {}

    def add(self, message: Any) -> None:
        for stamped in message.transforms:
            shift, q = stamped.transform.translation, stamped.transform.rotation
            axis = np.array([q.x, q.y, q.z], float)
            length = np.linalg.norm(axis)
            pose = np.eye(4)
            pose[:3, :3] = cv2.Rodrigues(axis * (2 * np.arctan2(length, q.w) / length if length else 0))[0]
            pose[:3, 3] = shift.x, shift.y, shift.z
            if np.isfinite(pose).all():
                self._parents[stamped.child_frame_id.lstrip("/")] = stamped.header.frame_id.lstrip("/"), pose

    def _ancestors(self, frame: str) -> dict[str, np.ndarray]:
        poses = {frame: np.eye(4)}
        while frame in self._parents and self._parents[frame][0] not in poses:
            parent, pose = self._parents[frame]
            poses[parent], frame = pose @ poses[frame], parent
        return poses

    def between(self, source: str, target: str) -> np.ndarray | None:
        """The 4 x 4 matrix that takes points from `source` to `target`."""
        up, down = self._ancestors(source), self._ancestors(target)
        return next((np.linalg.inv(down[frame]) @ up[frame] for frame in up if frame in down), None)
