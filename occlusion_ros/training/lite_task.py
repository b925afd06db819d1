"""Teaching ofnet_lite: augmented crops of generated examples, with targets for a random `min_step`."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from torch import Tensor, nn

from occlusion_ros.training.generator.examples import FIRST_PASSIVE_TAKE, FIRST_STEREO_TAKE, SHAPE, STEP_UNIT
from occlusion_ros.training.generator.sensors import outside_right_view
from occlusion_ros.training.generator.textures import checks
from occlusion_ros.training.loop import Batch
from occlusion_ros.training.losses import direction_loss, ridge_loss

CROP = 192
_LARGEST_SHIFT = 8  # pixels between colour and depth
_DOUBTFUL_SHARE = 0.55  # Steps between this share of min_step and min_step are taught neither way.
_CLEAR_STEP = 0.12  # Missing a step this large costs a robot more.
_AROUND = np.ones((5, 5), np.uint8)
_TRUSTED_REACH = np.ones((25, 25), np.uint8)  # No edge is taught deeper than 12 pixels in a hole.
_PHANTOM_REACH = 6  # pixels from an edge
_PHANTOM_ERROR = (1.45, 1.8)  # A pixel's target rises from 0 to 1 between these errors, in units of min_step.
# With no colour to show the true outline, an edge belongs where the depth has it: swollen takes must be rare.
_BLIND_TAKES = (0.35, 0.17, 0.01, 0.05, 0.21, 0.21)


def recolour(rng: Generator, rgb: np.ndarray) -> np.ndarray:
    gain = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.07, 3)) * (rng.uniform(0.03, 0.3) if rng.random() < 0.05 else 1)
    haze = rng.choice([0, 0, rng.uniform(0, 0.4)])
    curve = np.linspace(0, 1, 256)[:, None, None] ** np.exp(rng.normal(0.05, 0.3)) * (1 - haze) + haze
    saturation = rng.choice([0, 0.4, 0.7, 1], p=[0.06, 0.24, 0.3, 0.4])
    mixed = cv2.transform(rgb, saturation * rng.permutation(np.eye(3)) + (1 - saturation) / 3)
    return cv2.LUT(mixed, np.clip(255 * curve * gain, 0, 255).astype(np.uint8))


def _seen_flat(depth: np.ndarray, min_step: float) -> np.ndarray:
    """Where the sensor shows an unbroken surface. Teaching edges there would teach edges on posters."""
    inverse = (depth > 0) / (depth + 1e-6)
    smooth = np.abs(inverse - cv2.blur(inverse, (11, 11))) < np.float32(min_step / 3) * inverse
    return cv2.erode(smooth.view(np.uint8), np.ones((13, 13), np.uint8)) > 0


def _grazing_plane(rng: Generator) -> np.ndarray:
    """A floor or wall that runs toward its horizon, where neighbouring pixels differ as much as across a step."""
    y, x = np.indices((CROP, CROP), np.float32)
    inverse = rng.uniform(0.06, 0.4) + rng.uniform(0.001, 0.009) * (y + x * abs(rng.normal(0, rng.choice([0.01, 0.4]))))
    noise = rng.choice([0, 0.002]) * rng.standard_normal(y.shape, np.float32)
    return np.rot90((1 + noise) / inverse, rng.choice([0, 0, 1, 2, 3])).astype(np.float32, order="C")


def _phantom_targets(depth: np.ndarray, truth: np.ndarray, step: np.ndarray, min_step: float) -> dict[str, np.ndarray]:
    """Wrong depth beside an edge is a phantom. Wrong depth elsewhere is taught neither way."""
    low, high = (np.float32(share * min_step) for share in _PHANTOM_ERROR)
    wrong = np.clip((np.abs(depth / np.maximum(truth, 1e-3) - 1) - low) / (high - low), 0, 1)
    near = cv2.distanceTransform((step < int(min_step / STEP_UNIT)).view(np.uint8), cv2.DIST_L2, 3) <= _PHANTOM_REACH
    judged = (depth > 0) & (truth > 0) & (near | (wrong == 0))
    return {"phantom": wrong[None], "phantom_weight": judged[None].astype(np.float32)}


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
    toward = cv2.blur((owner * edge)[..., None].view(np.int8).astype(np.float32), (5, 5) if width > 1 else (3, 3))
    toward = cv2.resize(toward, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return {"ridge": ridge[None], "weight": weight[None], "toward_owner": toward.transpose(2, 0, 1)}


def sample_crop(paths: Sequence[Path], blind_share: float, rng: Generator, _step: int) -> dict[str, np.ndarray]:
    """`blind_share` of the crops have no colour."""
    example = np.load(paths[int(rng.integers(len(paths)))], mmap_mode="r").view(np.ndarray)
    blind = rng.random() < blind_share
    take = rng.choice(len(example["depth"]), p=_BLIND_TAKES if blind else None)
    corner = rng.integers(_LARGEST_SHIFT, np.array(SHAPE) - CROP - _LARGEST_SHIFT + 1)
    # Passive stereo is measured in the colour image itself; without colour, nothing is misaligned.
    aligned = blind or (take >= FIRST_PASSIVE_TAKE and rng.random() < 0.8)
    spread = 0 if aligned else rng.choice([0, 1, 2.5, 4], p=[0.2, 0.45, 0.25, 0.1])
    shift = np.clip(np.rint(rng.normal(0, [0.7 * spread, spread])), -_LARGEST_SHIFT, _LARGEST_SHIFT).astype(int)
    # A stereo matcher's faults have a direction, which is the same in every camera.
    flipped = 0.05 if take >= FIRST_PASSIVE_TAKE else 0.35
    flip_y, flip_x = rng.choice([1, -1], 2, p=[1 - flipped, flipped])

    def cut(image: np.ndarray, at: np.ndarray = corner) -> np.ndarray:
        crop = image[at[0] : at[0] + CROP, at[1] : at[1] + CROP]
        return (cv2.flip(crop, 1) if flip_x < 0 else crop)[::flip_y].copy()

    rgb = cut(example["rgb"][rng.integers(2)])
    depth = cut(example["depth"][take], corner + shift) * np.float32(0.001)
    min_step = 0.03 if rng.random() < 0.7 else np.exp(rng.uniform(np.log(0.008), np.log(0.13)))
    allowed = (cv2.dilate((depth > 0).view(np.uint8), _TRUSTED_REACH) > 0) & ~_seen_flat(depth, min_step)
    truth = cut(example["true_depth"]) * np.float32(0.001)
    if rng.random() < 0.025:  # The scene becomes a print on a plane.
        depth = truth = _grazing_plane(rng)
        allowed[:] = False
        if rng.random() < 0.5:
            rgb = checks(rng)[:CROP, :CROP].astype(np.uint8)
    elif take >= FIRST_STEREO_TAKE and truth.any() and rng.random() < 0.2:
        depth, margin = outside_right_view(rng, depth, truth)
        allowed &= ~margin
    if rng.random() < 0.04:  # Rectification leaves a plain frame around the colour, and a wider one around the depth.
        side, rim = int(rng.integers(4)), rng.integers(3, 12)
        np.rot90(rgb, side)[:rim] = rng.choice([0, 255])
        np.rot90(depth, side)[: rim + rng.integers(12)] = np.rot90(allowed, side)[: rim + 2] = 0
    # Depth alone places an edge less surely; a wider ridge keeps the same meaning for its height.
    width = (1.5 if take >= FIRST_STEREO_TAKE else 0.85) if blind else 0.95
    owner = cut(example["toward_owner"].view(np.int16)[..., 0])  # x and y as one number, to cut them at once
    step = cut(example["step"])
    sample = _targets(step, cut(example["doubt"]), owner, allowed, min_step, width)
    sample |= _phantom_targets(depth, truth, step, min_step)
    sample["toward_owner"] *= np.array([flip_x, flip_y], np.float32)[:, None, None]
    rgb = np.zeros_like(rgb) if blind else recolour(rng, rgb)
    return {"rgb": rgb, "depth": depth[None], "min_step": np.array(min_step, np.float32), **sample}


def lite_loss(network: nn.Module, batch: Batch) -> Tensor:
    logit, direction, *phantom = network(batch["rgb"], batch["depth"], batch["min_step"])
    loss = ridge_loss(logit, batch["ridge"], batch["weight"]) + 0.05 * direction_loss(direction, batch["toward_owner"])
    if phantom:
        loss += 0.4 * ridge_loss(phantom[0], batch["phantom"], batch["phantom_weight"])
    return loss
