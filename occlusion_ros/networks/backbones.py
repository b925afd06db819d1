"""The pretrained backbones. Each maps centred colour to features at strides 2, 4, 8 and 16."""

import re
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from occlusion_ros.networks.blocks import Bottleneck, ConvUnit


class Backbone(nn.Module):
    repository: ClassVar[str]
    revision: ClassVar[str]
    renames: ClassVar[dict[str, str]]  # patterns, from the published tensor names to ours
    widths: tuple[int, int, int, int]
    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        # ImageNet's statistics, for colour in -1..1.
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1) * (255 / 128) - 1, False)
        self.register_buffer("deviation", torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1) * (255 / 128), False)

    def load_published(self, tensors: dict[str, Tensor]) -> None:
        for pattern, replacement in self.renames.items():
            tensors = {re.sub(pattern, replacement, name): tensor for name, tensor in tensors.items()}
        self.load_state_dict({name: tensors[name] for name in self.state_dict()})


class ResNet50(Backbone):
    """The last stage keeps stride 16 by dilation. `with_res4` adds the stage before it to the top feature."""

    repository, revision = "microsoft/resnet-50", "34c2154c194f829b11125337b98c8f5f9965ff19"
    renames: ClassVar = {
        r"^resnet\.(encoder\.)?": "", r"embedder\.embedder": "stem", r"layers\.": "", r"\.layer\.": ".branch.",
        "convolution": "0", "normalization": "1",
    }  # fmt: skip

    def __init__(self, with_res4: bool) -> None:
        super().__init__()
        self.with_res4, self.widths = with_res4, (64, 256, 512, 3072 if with_res4 else 2048)
        self.stem = ConvUnit(3, 64, 7, stride=2)
        self.stages = nn.ModuleList()
        inputs = 64
        for width, blocks, stride, dilation in ((64, 3, 1, 1), (128, 4, 2, 1), (256, 6, 2, 1), (512, 3, 1, 2)):
            rest = (Bottleneck(4 * width, width, 4 * width, dilation=dilation) for _ in range(blocks - 1))
            self.stages.append(nn.Sequential(Bottleneck(inputs, width, 4 * width, stride), *rest))
            inputs = 4 * width

    def forward(self, colour: Tensor) -> list[Tensor]:
        conv1 = self.stem((colour - self.mean) / self.deviation)
        res2 = self.stages[0](functional.max_pool2d(conv1, 3, 2, 1))
        res3 = self.stages[1](res2)
        res4 = self.stages[2](res3)
        res5 = self.stages[3](res4)
        return [conv1, res2, res3, torch.cat([res4, res5], 1) if self.with_res4 else res5]


class _TransformerBlock(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.head_width = heads, width // heads
        self.norm1, self.norm2 = nn.LayerNorm(width, 1e-6), nn.LayerNorm(width, 1e-6)
        self.query, self.key, self.value, self.dense = (nn.Linear(width, width) for _ in range(4))
        self.fc1, self.fc2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.scale1, self.scale2 = nn.Parameter(torch.ones(width)), nn.Parameter(torch.ones(width))

    def forward(self, tokens: Tensor) -> Tensor:
        normed, split = self.norm1(tokens), (tokens.shape[0], -1, self.heads, self.head_width)
        query, key, value = (layer(normed).view(split).transpose(1, 2) for layer in (self.query, self.key, self.value))
        mixed = functional.scaled_dot_product_attention(query, key, value, scale=self.head_width**-0.5)
        tokens = tokens + self.scale1 * self.dense(mixed.transpose(1, 2).flatten(2))
        return tokens + self.scale2 * self.fc2(functional.gelu(self.fc1(self.norm2(tokens))))


class DinoV2Small(Backbone):
    """All features lie on the token grid, one token for each 12 pixels; the heads resample them."""

    repository, revision = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
    renames: ClassVar = {
        r"^embeddings\.|^encoder\.|attention\.|output\.|mlp\.|patch_embeddings\.": "",
        r"layer_scale(.)\.lambda1": r"scale\1",
    }  # fmt: skip
    widths = (384, 384, 384, 4 * 384)

    def __init__(self) -> None:
        super().__init__()
        self.projection = nn.Conv2d(3, 384, 14, 14)
        self.cls_token = nn.Parameter(torch.zeros(1, 1, 384))
        self.position_embeddings = nn.Parameter(torch.zeros(1, 1 + 37 * 37, 384))
        self.layer = nn.ModuleList(_TransformerBlock(384, 6) for _ in range(12))

    def forward(self, colour: Tensor) -> list[Tensor]:
        rows, columns = colour.shape[2] // 12, colour.shape[3] // 12
        colour = (colour - self.mean) / self.deviation
        patches = self.projection(functional.interpolate(colour, (14 * rows, 14 * columns), mode="bilinear"))
        positions = self.position_embeddings[:, 1:].reshape(1, 37, 37, 384).permute(0, 3, 1, 2)
        patches = patches + functional.interpolate(positions, (rows, columns), mode="bicubic")
        summary = (self.cls_token + self.position_embeddings[:, :1]).expand(patches.shape[0], -1, -1)
        tokens = torch.cat([summary, patches.flatten(2).transpose(1, 2)], 1)
        taps = []
        for number, block in enumerate(self.layer, 1):
            tokens = block(tokens)
            if number % 3 == 0:
                normed_patches = functional.layer_norm(tokens[:, 1:], (384,), eps=1e-6)
                taps.append(normed_patches.reshape(-1, rows, columns, 384).permute(0, 3, 1, 2))
        return [taps[0], taps[0], taps[1], torch.cat(taps, 1)]
