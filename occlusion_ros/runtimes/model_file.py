"""The exported model: an ONNX graph from raw pixels to uint8 maps, with our metadata inside."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from occlusion_ros.errors import OcclusionError

if TYPE_CHECKING:
    import onnx

FORMAT = 2  # Format 1 has ofnet_lite's layers as they are trained, and not rearranged.
METADATA_KEY = "occlusion_ros"
SIZE_MULTIPLE, SMALLEST_SIDE, LARGEST_SIDE = 16, 64, 1024  # of a graph's input
PRECISE_SCOPE = "/prepare/"  # Nodes under this name take differences of depth, and must stay FP32.
EDGE_OUTPUTS = (
    "confidence",  # N x 1 x H x W, in 0..255. Patch models have only this, for each patch.
    "toward_owner",  # N x 2 x H/2 x W/2, with 0 at 128
)
JUDGE = "depth_judge"
JUDGE_OUTPUTS = ("phantom", "correction", "sure")  # each N x 1 x H x W, in 0..255: see `Verdict`
JUDGE_STEP = 0.03  # is the judge's min_step: what counts as wrong depth must not change with that of the edges
LARGEST_CORRECTION = 3.0  # of log depth, in these steps

Feed = dict[str, np.ndarray]


@dataclass(frozen=True)
class Architecture:
    takes: tuple[str, ...]  # the default first, the least last
    graph_inputs: tuple[str, ...]
    patches: bool = False
    lite: bool = False
    outputs: tuple[str, ...] = EDGE_OUTPUTS


ARCHITECTURES = {
    "ofnet_lite": Architecture(("rgbd", "depth"), ("rgb", "depth", "min_step"), lite=True),
    "ofnet_lite_depth": Architecture(("depth",), ("rgb", "depth", "min_step"), lite=True),  # Its colour is black.
    JUDGE: Architecture(("rgbd", "depth"), ("rgb", "depth", "min_step"), lite=True, outputs=JUDGE_OUTPUTS),
    "ofnet": Architecture(("rgb",), ("rgb",)),
    "ofnet_dino": Architecture(("rgb",), ("rgb",)),
    "patch_cnn": Architecture(("rgbd",), ("rgb", "depth"), patches=True),
    "patch_cnn_rgb": Architecture(("rgb",), ("rgb",), patches=True),
    "geometric": Architecture(("depth",), ()),
}


class Runtime(Protocol):
    name: str
    precision: str
    on_gpu: bool

    def __call__(self, feed: Feed) -> list[np.ndarray]:
        """Run the graph. The arrays returned are the caller's to keep."""


@dataclass(frozen=True)
class ModelInfo:
    name: str  # of the architecture
    threshold: float = 0.5
    design: dict[str, Any] = field(default_factory=dict)  # keywords that rebuild the network
    ranges: dict[str, list[float]] = field(default_factory=dict)  # of each convolution's input, for int8
    reference: str = ""  # the FP32 outputs on the built-in frame
    format: int = FORMAT  # of the file that this was read from

    @property
    def architecture(self) -> Architecture:
        return ARCHITECTURES[self.name]

    @property
    def patch_stride(self) -> int:
        return 4 if self.design.get("shared", True) else 8

    def feed(self, rgb: np.ndarray, metres: np.ndarray | None, min_step: float = 0.03) -> Feed:
        if self.architecture.takes == ("depth",):
            rgb = np.zeros(rgb.shape, np.uint8)
        available = {"rgb": rgb[None], "min_step": np.array([min_step], np.float32)}
        if metres is not None:
            available["depth"] = metres[None, None]
        return {name: available[name] for name in self.architecture.graph_inputs}

    def blank_feed(self, height: int, width: int) -> Feed:
        return self.feed(np.zeros((height, width, 3), np.uint8), np.zeros((height, width), np.float32))

    def to_metadata(self) -> dict[str, str]:
        return {METADATA_KEY: json.dumps({**asdict(self), "format": FORMAT})}

    @classmethod
    def from_metadata(cls, metadata: dict[str, str], path: Path) -> "ModelInfo":
        try:
            entries = json.loads(metadata[METADATA_KEY])
            version = entries["format"]
            info = cls(**entries) if version in range(1, FORMAT + 1) else None
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise OcclusionError(f"{path} is not a model made by `occlusion train` or `occlusion export`") from error
        if info is None or info.name not in ARCHITECTURES:
            raise OcclusionError(f"{path} was made by a newer release (format {version}): upgrade occlusion_ros")
        return info


@dataclass(frozen=True)
class ModelFile:
    path: Path
    data: bytes
    info: ModelInfo

    @classmethod
    def read(cls, path: Path) -> "ModelFile":
        import onnx
        from google.protobuf.message import DecodeError

        try:
            data = path.read_bytes()
            model = onnx.load_from_string(data)
        except OSError as error:
            raise OcclusionError(f"cannot read the model {path}: {error.strerror}") from error
        except DecodeError as error:
            raise OcclusionError(f"{path} is damaged, or is not an ONNX model") from error
        info = ModelInfo.from_metadata({entry.key: entry.value for entry in model.metadata_props}, path)
        constants = [attribute.t for node in model.graph.node for attribute in node.attribute]
        if any(tensor.external_data for tensor in (*model.graph.initializer, *constants)):
            raise OcclusionError(f"{path} refers to other files, which our models never do")
        return cls(path, data, info)

    def parsed(self) -> "onnx.ModelProto":
        import onnx

        return onnx.load_from_string(self.data)
