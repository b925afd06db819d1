"""Raw pixels to network input. These steps are part of the exported graph."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from occlusion_ros.networks.blocks import upsample


def centred_colour(rgb: Tensor) -> Tensor:
    """N x H x W x 3 uint8 to N x 3 x H x W in -1..1."""
    return rgb.float().permute(0, 3, 1, 2) * (1 / 128) - 1


class DepthCues(nn.Module):
    """Differences of log depth in units of `min_step`, so neither the unit nor the distance matters.

    They need FP32. A network holds this module as `prepare`, the name by which runtimes keep it precise.
    """

    def forward(self, depth: Tensor, min_step: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return local contrast and validity at full size, and slopes that span holes at a quarter."""
        gain = 1 / min_step.reshape(-1, 1, 1, 1)
        valid = (depth * 1e6).clamp(max=1)  # Missing depth is exactly 0.
        log_depth = torch.log(depth + (1 - valid))
        total, weight = functional.avg_pool2d(log_depth, 4), functional.avg_pool2d(valid, 4)

        def widened(cells: Tensor) -> Tensor:
            near = functional.avg_pool2d(cells, 3, 1, 1)
            far = functional.avg_pool2d(functional.avg_pool2d(cells, 4), 5, 1, 2)
            return cells + 1e-2 * near + 1e-4 * upsample(far, 4, "nearest")

        support = widened(weight)
        filled, known = widened(total) / (support + 1e-20), torch.sign(support)
        local_mean = functional.avg_pool2d(upsample(filled, 2, "nearest"), 3, 1, 1, count_include_pad=False)
        # Each mean serves two rows by broadcasting, since resizing one channel is slow in OpenVINO.
        means = functional.interpolate(local_mean, scale_factor=(1.0, 2.0)).unsqueeze(3)
        differences = (log_depth.reshape(depth.shape[0], 1, -1, 2, depth.shape[3]) - means).flatten(2, 3)
        contrast = functional.softsign(differences * gain) * valid

        padded = functional.pad(torch.cat([filled, known], 1), (0, 1, 0, 1), mode="replicate")
        slopes = [(beside[:, :1] - filled) * beside[:, 1:] for beside in (padded[..., 1:, :-1], padded[..., :-1, 1:])]
        return contrast, valid, functional.softsign(torch.cat(slopes, 1) * (known * gain))
