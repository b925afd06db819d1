"""One frame's edges, and the images and points that follow from them, each made when first asked for."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from occlusion_ros.detection.depth_profiles import DepthProfiles
from occlusion_ros.detection.frame import checked_camera_matrix, to_metres
from occlusion_ros.detection.judge import Verdict
from occlusion_ros.detection.owner_depth import owner_depths
from occlusion_ros.detection.phantoms import likely_phantoms
from occlusion_ros.detection.thinning import Edges
from occlusion_ros.errors import OcclusionError
from occlusion_ros.settings import Settings

OWNER, HIDDEN, UNKNOWN_OWNER = 255, 128, 64
POINT = np.dtype([(name, "<f4") for name in ("x", "y", "z", "confidence", "gap")])


def theta_of(toward_owner: np.ndarray) -> np.ndarray:
    """The tangent's angle in (-pi, pi], with the owner at (sin theta, -cos theta)."""
    theta = np.arctan2(toward_owner[0], -toward_owner[1])
    return np.where(theta <= -np.float32(np.pi), np.float32(np.pi), theta)


class Result:
    def __init__(
        self, edges: Edges, depth: np.ndarray | None, settings: Settings, judge: Callable[[], Verdict] | None = None
    ) -> None:
        self._edges, self._depth, self._settings, self._judge = edges, depth, settings, judge
        self._masks: dict[int, np.ndarray] = {}
        self.shape: tuple[int, ...] = edges.evidence.confidence.shape

    def __getstate__(self) -> dict[str, Any]:
        """A loaded network cannot be copied or pickled, so its verdict goes in its place."""
        return vars(self) | {"_verdict": self._verdict, "_judge": None}

    def _drawn(self, values: ArrayLike, background: float, dtype: DTypeLike) -> np.ndarray:
        image = np.full(self.shape, background, dtype)
        image.reshape(-1)[self._edges.index] = values
        return image

    @cached_property
    def edges(self) -> np.ndarray:
        """Bool, one pixel thin, on the owner's side."""
        return self._drawn(True, False, bool)

    @cached_property
    def edge_strength(self) -> np.ndarray:
        """uint8 confidence, 1 to 255 on the edges and 0 elsewhere."""
        return self._drawn(self._edges.strength, 0, np.uint8)

    @cached_property
    def ownership(self) -> np.ndarray:
        """uint8: 255 on the owner's side, 128 on the hidden side, 64 on an edge of unknown owner."""
        index, normal = self._edges.index, self._edges.normal
        known = ~np.isnan(normal[0])
        dx, dy = np.rint(np.where(known, normal, 0)).astype(np.intp)
        image = np.zeros(self.shape, np.uint8)
        image.reshape(-1)[index - dy * self.shape[1] - dx] = HIDDEN
        image.reshape(-1)[index] = np.where(known, np.uint8(OWNER), np.uint8(UNKNOWN_OWNER))
        return image

    @cached_property
    def orientation(self) -> np.ndarray:
        """float32 theta on the edges, NaN elsewhere and where the owner is unknown."""
        return self._drawn(theta_of(self._edges.normal), np.nan, np.float32)

    @property
    def heat_map(self) -> np.ndarray:
        """The dense confidence as uint8; read-only, because the other outputs are made from it."""
        view = self._edges.evidence.confidence.view()
        view.flags.writeable = False
        return view

    @cached_property
    def confidence(self) -> np.ndarray:
        """float32 in 0..1, dense."""
        return self.heat_map / np.float32(255)

    @cached_property
    def dense_orientation(self) -> np.ndarray:
        """The model's theta at every pixel, for scoring."""
        return theta_of(self._edges.evidence.direction_at(*np.indices(self.shape, sparse=True)))

    def mask(self, width: int | None = None) -> np.ndarray:
        """uint8: 255 where a feature is safe to track. `width` overrides the `mask_width` setting."""
        reach = self._settings.mask_width if width is None else Settings(mask_width=width).mask_width
        if reach not in self._masks:
            disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
            self._masks[reach] = cv2.erode(self._drawn(0, 255, np.uint8), disc)
        return self._masks[reach].copy()

    def masked_depth(self) -> np.ndarray:
        """The depth, missing wherever `mask()` is 0."""
        return self._without(self.mask() == 0)

    def filtered_depth(self) -> np.ndarray:
        """The depth in its own type and unit, without flying or spilled pixels."""
        if self._verdict is None:
            return self._without(self._profiles.phantoms())
        chance = cv2.resize(self._verdict.phantom, self.shape[::-1], interpolation=cv2.INTER_LINEAR)
        # The judge cannot tell a perfect outline from one that is a pixel off, but the thinned edges can.
        # Where few of them agree with the depth, those few may do so by accident.
        agreeing, share = self._profiles.in_agreement()
        cv2.copyTo(cv2.convertScaleAbs(chance, alpha=1 - share**2), agreeing.view(np.uint8), chance)
        np.putmask(chance, self._profiles.flying(), 255)
        return self._without(likely_phantoms(chance, self._metres))

    def points(self, k: ArrayLike) -> np.ndarray:
        """The edges at their owners' depth, in metres in the optical frame; `gap` is NaN if nothing is seen behind."""
        matrix, profiles = checked_camera_matrix(k), self._profiles
        verdict = self._verdict
        owner = profiles.owner() if verdict is None else owner_depths(self._edges, verdict, self._settings.max_doubt)
        placed = np.flatnonzero(np.isfinite(owner))
        y, x = (axis[placed] for axis in self._edges.position)
        points = np.empty(len(placed), POINT)
        points["z"] = owner[placed]
        down = (y - matrix[1, 2]) / matrix[1, 1]
        points["x"] = points["z"] * (x - matrix[0, 2] - matrix[0, 1] * down) / matrix[0, 0]
        points["y"] = points["z"] * down
        points["confidence"] = self._edges.strength[placed] / 255
        points["gap"] = np.maximum(profiles.behind()[placed] - points["z"], 0)
        return points

    def _required_depth(self) -> np.ndarray:
        if self._depth is None:
            raise OcclusionError("this output needs depth, and the detector was given none")
        return self._depth

    @cached_property
    def _metres(self) -> np.ndarray:
        return to_metres(self._required_depth())

    @cached_property
    def _verdict(self) -> Verdict | None:
        return self._judge() if self._judge else None

    @cached_property
    def _profiles(self) -> DepthProfiles:
        return DepthProfiles(self._edges, self._metres)

    def _without(self, dropped: np.ndarray) -> np.ndarray:
        depth = self._required_depth()
        return np.where(dropped, depth.dtype.type(np.nan), depth) if depth.dtype.kind == "f" else depth * ~dropped
