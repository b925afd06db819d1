"""Where each named model's file lies."""

import hashlib
from pathlib import Path

from occlusion_ros.errors import OcclusionError
from occlusion_ros.files import cache_folder
from occlusion_ros.runtimes.model_file import ARCHITECTURES

SHIPPED = Path(__file__).resolve().parent.parent / "models"
ASSEMBLED = ("ofnet", "ofnet_dino")  # Only their heads ship; `occlusion export` adds the backbone.


def model_for(model: str, inputs: str) -> str:
    """Without colour, the default model gives way to weights trained for that, which place edges better."""
    return "ofnet_lite_depth" if (model, inputs) == ("ofnet_lite", "depth") else model


def shipped_weights(name: str) -> Path:
    return SHIPPED / f"{name}.safetensors"


def assembled_path(name: str) -> Path:
    """Named after the heads, so that a release with new heads never runs an old assembly."""
    digest = hashlib.sha256(shipped_weights(name).read_bytes()).hexdigest()[:12]
    return cache_folder() / "models" / f"{name}-{digest}.onnx"


def find_model(model: str) -> Path:
    if model == "geometric":
        raise OcclusionError("geometric has no network, and so no file")
    if model in ASSEMBLED:
        if not (path := assembled_path(model)).exists():
            raise OcclusionError(f"{model} is not assembled on this machine yet: run `occlusion export {model}` once")
        return path
    if model in ARCHITECTURES:
        return SHIPPED / f"{model}.onnx"
    if not (path := Path(model).expanduser()).is_file():
        raise OcclusionError(f"unknown model {model!r}: give one of {', '.join(ARCHITECTURES)}, or an exported file")
    return path
