"""Exact occlusion edges and their owners, from perfect depth."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Steps:
    size: np.ndarray  # relative depth step, on the owner's pixel
    doubt: np.ndarray  # the same, counting also steep surfaces that may be either
    toward_owner: np.ndarray  # H x W x 2: x and y, each -1, 0 or 1


def true_steps(depth: np.ndarray) -> Steps:
    inverse = np.pad(1 / depth, 2, mode="edge")
    height, width = depth.shape
    size, doubt = np.zeros((2, height, width), np.float32)
    pull = np.zeros((height, width, 2), np.float32)
    for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        before, here, there, beyond = (inverse[2 + k * dy :, 2 + k * dx :][:height, :width] for k in (-1, 0, 1, 2))
        drop, step = here - there, here / there - 1
        # Inverse depth is linear on a plane, so a grazing floor drops as fast on both sides.
        slopes = np.stack([before - here, there - beyond])
        sudden = step * (drop > 1.5 * slopes.max(0))
        size = np.maximum(size, sudden)
        doubt = np.maximum(doubt, step * (np.abs(slopes - drop).max(0) > 0.2 * drop))
        pull -= np.maximum(sudden, 0)[..., None] * np.array([dx, dy], np.float32)
    return Steps(size, doubt, np.rint(pull / (np.abs(pull).max(-1, keepdims=True) + 1e-9)).astype(np.int8))
