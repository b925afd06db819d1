"""Teaching ofnet_lite: edge targets for the random `min_step` of each crop."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from torch import Tensor, nn

from occlusion_ros.training.crops import random_crop
from occlusion_ros.training.generator.examples import STEP_UNIT
from occlusion_ros.training.loop import Batch
from occlusion_ros.training.losses import direction_loss, ridge_loss

_CROP = 192
_DOUBTFUL_SHARE = 0.55  # Steps between this share of min_step and min_step are taught neither way.
_CLEAR_STEP = 0.12  # Missing a step this large costs a robot more.
_AROUND = np.ones((5, 5), np.uint8)
_TRUSTED_REACH = np.ones((25, 25), np.uint8)  # No edge is taught deeper than 12 pixels in a hole.
# With no colour to show the true outline, an edge belongs where the depth has it: swollen takes must be rare.
_BLIND_TAKES = (0.35, 0.17, 0.01, 0.05, 0.21, 0.21)


def _seen_flat(depth: np.ndarray, min_step: float) -> np.ndarray:
    """Where the sensor shows an unbroken surface. Teaching edges there would teach edges on posters."""
    inverse = (depth > 0) / (depth + 1e-6)
    smooth = np.abs(inverse - cv2.blur(inverse, (11, 11))) < np.float32(min_step / 3) * inverse
    return cv2.erode(smooth.view(np.uint8), np.ones((13, 13), np.uint8)) > 0


def _targets(
    step: np.ndarray, doubt: np.ndarray, owner: np.ndarray, allowed: np.ndarray, min_step: float, width: float
) -> dict[str, np.ndarray]:
    is_step = step >= int(min_step / STEP_UNIT)
    edge = is_step & allowed
    distance = cv2.distanceTransform((~edge).view(np.uint8), cv2.DIST_L2, 3)
    ridge = np.exp(np.minimum(distance, 9) ** 2 * np.float32(-0.5 / width**2))
    doubtful = (doubt >= int(_DOUBTFUL_SHARE * min_step / STEP_UNIT)) & ~is_step & allowed
    judged = (cv2.dilate(doubtful.view(np.uint8), _AROUND) == 0) | (distance < 1.5)
    emphasis = 1 + np.float32(0.8) * (cv2.dilate(step, _AROUND) > _CLEAR_STEP / STEP_UNIT)
    weight = judged * (1 + ridge * emphasis) + np.float32(1.5) * ~allowed
    toward = cv2.blur(cv2.copyTo(owner, edge.view(np.uint8)).astype(np.float32), (5, 5) if width > 1 else (3, 3))
    toward = cv2.resize(toward, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return {"ridge": ridge[None], "weight": weight[None], "toward_owner": toward.transpose(2, 0, 1)}


def sample_crop(paths: Sequence[Path], blind_share: float, rng: Generator, _step: int) -> dict[str, np.ndarray]:
    """`blind_share` of the crops have no colour."""
    blind = rng.random() < blind_share
    crop = random_crop(paths, rng, _CROP, blind, _BLIND_TAKES if blind else None)
    min_step = 0.03 if rng.random() < 0.7 else np.exp(rng.uniform(np.log(0.008), np.log(0.13)))
    allowed = cv2.dilate((crop.depth > 0).view(np.uint8), _TRUSTED_REACH) > 0
    allowed &= ~_seen_flat(crop.depth, min_step) & ~crop.overwritten
    # Depth alone places an edge less surely; a wider ridge keeps the same meaning for its height.
    width = (1.5 if crop.stereo else 0.85) if blind else 0.95
    return crop.inputs(min_step) | _targets(crop.step, crop.doubt, crop.toward_owner, allowed, min_step, width)


def lite_loss(network: nn.Module, batch: Batch) -> Tensor:
    logit, direction = network(batch["rgb"], batch["depth"], batch["min_step"])
    return ridge_loss(logit, batch["ridge"], batch["weight"]) + 0.05 * direction_loss(direction, batch["toward_owner"])
