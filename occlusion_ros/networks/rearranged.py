"""Trained layers in forms that compute the same, and spare a CPU's vector units from shuffling single pixels."""

import torch
from torch import Tensor, nn

_RUN = 8  # Input pixels that a folded head takes at once. Every width that a network sees is a multiple of twice this.


def _convolution(weight: Tensor, bias: Tensor | None, stride: tuple[int, int], padding: int = 0) -> nn.Conv2d:
    outputs, inputs, rows, columns = weight.shape
    layer = nn.Conv2d(inputs, outputs, (rows, columns), stride, padding, bias=bias is not None)
    layer.load_state_dict({"weight": weight} if bias is None else {"weight": weight, "bias": bias})
    return layer


class SplitStem(nn.Module):
    """Colour arrives interleaved and the depth cues planar, so each gets its own share of the convolution."""

    def __init__(self, joint: nn.Conv2d) -> None:
        super().__init__()
        self.colour = _convolution(joint.weight[:, :3], joint.bias, (2, 2), 1)
        self.depth = _convolution(joint.weight[:, 3:], None, (2, 2), 1)

    def forward(self, colour: Tensor, depth: Tensor) -> Tensor:
        return torch.relu(self.colour(colour) + self.depth(depth))


class FoldedHead(nn.Module):
    """A sub-pixel head of one output, which gives runs of sixteen pixels where the pixel shuffle gives pairs."""

    def __init__(self, head: nn.Conv2d) -> None:
        super().__init__()
        weight = torch.einsum("yxc,jk->yjxck", head.weight.reshape(2, 2, -1), torch.eye(_RUN))
        bias = head.get_parameter("bias").reshape(2, 1, 2).expand(2, _RUN, 2)
        self.runs = _convolution(weight.reshape(4 * _RUN, -1, 1, _RUN), bias.flatten(), (1, _RUN))

    def forward(self, features: Tensor) -> Tensor:
        count, _, rows, columns = features.shape
        runs = self.runs(features).permute(0, 2, 3, 1).reshape(count, rows, -1, 2, 2 * _RUN)
        return runs.transpose(2, 3).reshape(count, 1, 2 * rows, 2 * columns)
