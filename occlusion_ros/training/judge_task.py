"""Teaching depth_judge, from the true depth of generated scenes."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from occlusion_ros.runtimes.model_file import LARGEST_CORRECTION
from occlusion_ros.training.crops import random_crop
from occlusion_ros.training.generator.examples import STEP_UNIT
from occlusion_ros.training.loop import Batch

SCENE_SHAPE = (352, 448)  # A wider view spans more depth, which a stereo matcher then resolves less finely.
_TAKES = (0.06, 0.1, 0.06, 0.3, 0.24, 0.24)  # Stereo is by far the hardest to judge.
_BLIND_SHARE = 0.07
_REACH = 6  # pixels from an edge
_PHANTOM_ERROR = (1.5, 1.75)  # A pixel's target rises from 0 to 1 between these errors, in units of min_step.
# Depths are dropped at a low chance, so that is where the network must be exact. The shift keeps it a true chance.
_PHANTOM_EMPHASIS = 3.0


def sample_crop(paths: Sequence[Path], rng: Generator, _step: int) -> dict[str, np.ndarray]:
    crop = random_crop(paths, rng, rng.random() < _BLIND_SHARE, _TAKES)
    on_edge, known = crop.step >= int(crop.min_step / STEP_UNIT), (crop.depth > 0) & (crop.truth > 0)
    distance, label = cv2.distanceTransformWithLabels(
        (~on_edge).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    near, (low, high) = distance <= _REACH, (np.float32(share * crop.min_step) for share in _PHANTOM_ERROR)
    wrong = np.clip((np.abs(crop.depth / np.maximum(crop.truth, 1e-3) - 1) - low) / (high - low), 0, 1)
    # Labels count the edge's pixels from 1, row by row.
    owners = np.append(np.float32(0), crop.truth[on_edge])
    owner = np.where(near, owners.take(label.astype(np.intp), mode="clip"), crop.truth)
    maps = {
        "phantom": wrong,
        "phantom_weight": known & (near | (wrong == 0)),  # Wrong depth elsewhere is taught neither way.
        "correction": np.log((owner + 1e-3) / (crop.depth + 1e-3)) / crop.min_step,
        "correction_weight": known * np.where(near, np.float32(1), np.float32(0.05)),
    }
    return crop.inputs | {name: image[None].astype(np.float32) for name, image in maps.items()}


def judge_loss(network: nn.Module, batch: Batch) -> Tensor:
    phantom, correction, sure = (logit.float() for logit in network(batch["rgb"], batch["depth"], batch["min_step"]))
    emphasis, weight = phantom.new_tensor(_PHANTOM_EMPHASIS), batch["correction_weight"]
    missed = functional.binary_cross_entropy_with_logits(
        phantom + math.log(_PHANTOM_EMPHASIS), batch["phantom"], batch["phantom_weight"], pos_weight=emphasis
    )
    squared = (LARGEST_CORRECTION * (2 * torch.sigmoid(correction) - 1) - batch["correction"]).square()
    # The hidden surface's pixels are far beyond any correction, so the error must saturate.
    misplaced = (weight * squared / (1 + squared)).mean()
    unsure = functional.binary_cross_entropy_with_logits(sure, (squared < 1).float(), weight)
    return missed + 0.5 * (misplaced + unsure)
