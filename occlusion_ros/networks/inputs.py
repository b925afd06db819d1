"""Raw pixels to network input. These steps are part of the exported graph."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from occlusion_ros.networks.blocks import upsample


def centred_colour(rgb: Tensor) -> Tensor:
    """N x H x W x 3 uint8 to N x 3 x H x W in -1..1."""
    return rgb.float().permute(0, 3, 1, 2) * (1 / 128) - 1


def _cell_means(image: Tensor) -> Tensor:
    """Of 4 x 4 pixels. Adding whole rows first is twice as fast as pooling at once."""
    rows = image.reshape(image.shape[0], 1, -1, 4, image.shape[3]).mean(3)
    return functional.avg_pool2d(rows, (1, 4))


def _between_cells(cells: Tensor) -> Tensor:
    """Interpolate to N x 1 x H/2 x 1 x W. Each row then serves two by broadcasting, since resizing is slow."""
    wide = functional.interpolate(functional.pad(cells, (1, 1, 1, 1), mode="replicate"), scale_factor=(1.0, 4.0))
    wide = wide[..., 2:-6] + wide[..., 4:-4] + wide[..., 6:-2]
    own = 2 * wide[:, :, 1:-1]
    halves = torch.cat([(own + wide[:, :, :-2]) * (1 / 9), (own + wide[:, :, 2:]) * (1 / 9)], 3)
    return halves.reshape(cells.shape[0], 1, -1, 1, wide.shape[3])


class DepthCues(nn.Module):
    """Differences of log depth in units of `min_step`, so neither the unit nor the distance matters.

    They need FP32. A network holds this module as `prepare`, the name by which runtimes keep it precise.
    """

    def forward(self, depth: Tensor, min_step: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return local contrast and validity at full size, and slopes that span holes at a quarter."""
        gain = 1 / min_step.reshape(-1, 1, 1, 1)
        valid = (depth * 1e6).clamp(max=1)  # Missing depth is exactly 0.
        weight = _cell_means(valid)
        total = weight * torch.log((_cell_means(depth) + 1e-20) / (weight + 1e-20))

        def widened(cells: Tensor) -> Tensor:
            near = functional.avg_pool2d(cells, 3, 1, 1)
            far = functional.avg_pool2d(functional.avg_pool2d(cells, 4), 5, 1, 2)
            return cells + 1e-2 * near + 1e-4 * upsample(far, 4, "nearest")

        support = widened(weight)
        filled, known = widened(total) / (support + 1e-20), torch.sign(support)
        mean = torch.exp(_between_cells(filled))
        rows = depth.reshape(depth.shape[0], 1, -1, 2, depth.shape[3])
        # Where softsign is not yet saturated this equals log(depth / mean), and a logarithm for each pixel is slow.
        differences = ((rows - mean) / (rows + mean)).flatten(2, 3)
        contrast = functional.softsign(differences * (2 * gain)) * valid

        padded = functional.pad(torch.cat([filled, known], 1), (0, 1, 0, 1), mode="replicate")
        slopes = [(beside[:, :1] - filled) * beside[:, 1:] for beside in (padded[..., 1:, :-1], padded[..., :-1, 1:])]
        return contrast, valid, functional.softsign(torch.cat(slopes, 1) * (known * gain))


class FineDepthCues(DepthCues):
    """Also each pixel's step to the next. Beside a large step the contrast saturates, and hides small errors."""

    def __init__(self, with_distance: bool) -> None:
        super().__init__()
        self.with_distance = with_distance

    def forward(self, depth: Tensor, min_step: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        right = torch.cat([depth[..., 1:], depth[..., -1:]], 3)
        below = torch.cat([depth[:, :, 1:], depth[:, :, -1:]], 2)
        gain = 2 / min_step.reshape(-1, 1, 1, 1)
        steps = [functional.softsign((beside - depth) / (beside + depth + 1e-20) * gain) for beside in (right, below)]
        contrast, valid, coarse = super().forward(depth, min_step)
        if self.with_distance:  # A stereo camera's relative error grows with it.
            coarse = torch.cat([coarse, functional.softsign(_cell_means(depth) * (1 / 4))], 1)
        return contrast, valid, coarse, torch.cat(steps, 1)
