"""What every model produces, before thinning."""

from dataclasses import dataclass, replace

import cv2
import numpy as np


@dataclass(frozen=True)
class Evidence:
    confidence: np.ndarray  # H x W uint8, with a ridge along each edge
    toward_owner: np.ndarray | None  # 2 x h x w signed x and y, on any grid that covers the same view

    def direction_at(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        """2 x N vectors toward the owner; NaN where the model cannot tell."""
        if self.toward_owner is None:
            return np.full((2, *np.broadcast(y, x).shape), np.nan, np.float32)
        (height, width), (rows, columns) = self.confidence.shape, self.toward_owner.shape[1:]
        cell = y * rows // height * columns + x * columns // width
        return self.toward_owner.reshape(2, -1).take(cell, axis=1).astype(np.float32)

    def enlarged(self, shape: tuple[int, int]) -> "Evidence":
        if self.confidence.shape == shape:
            return self
        # Cubic would overshoot on both shoulders of a strong ridge, and so double the edge.
        return replace(self, confidence=cv2.resize(self.confidence, shape[::-1], interpolation=cv2.INTER_LINEAR))
