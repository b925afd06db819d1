"""Each edge's depth, from the pixel on its owner's side that the judge is surest of."""

import numpy as np

from occlusion_ros.detection.judge import Verdict
from occlusion_ros.detection.thinning import Edges

_INWARD = np.arange(4, dtype=np.float32)[:, None]  # pixels, at the working size
_DOUBT_PER_PIXEL = 0.004  # A pixel farther in may belong to another edge.
_SURE_ENOUGH = 0.91


def owner_depths(edges: Edges, verdict: Verdict) -> np.ndarray:
    """Metres for each edge pixel; NaN where no depth is sure, or the owner is unknown."""
    sides = zip(edges.position, edges.normal[::-1], edges.evidence.confidence.shape, verdict.metres.shape, strict=True)
    y, x = (
        np.clip((position + 0.5) * (working / full) + _INWARD * np.nan_to_num(normal), 0, working - 1).astype(np.intp)
        for position, normal, full, working in sides
    )
    pixels = y * verdict.metres.shape[1] + x
    sure = verdict.sure.take(pixels) / np.float32(255) - _DOUBT_PER_PIXEL * _INWARD
    sure *= verdict.metres.take(pixels) > 0
    best = np.take_along_axis(pixels, sure.argmax(0)[None], 0)[0]
    placed = (sure.max(0) >= _SURE_ENOUGH) & np.isfinite(edges.normal[0])
    # Depth that is level all the way in has not rounded off, and a correction could only add noise.
    measured = verdict.metres.take(best)
    owner = np.where(measured == verdict.metres.take(pixels[-1]), measured, verdict.corrected(best))
    return np.where(placed, owner, np.float32(np.nan))
