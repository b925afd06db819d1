"""OpenVINO on the CPU, in int8 or bf16 where the processor has instructions for them."""

import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from occlusion_ros.runtimes.model_file import PRECISE_SCOPE, Feed, ModelFile

# Importing openvino loads its converter, which reports telemetry; the runtime works without it.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
import openvino  # noqa: E402
from openvino import opset13 as ops  # noqa: E402


def _has_vnni() -> bool:
    """Without VNNI, x86 sums of int8 products can saturate."""
    cpu = Path("/proc/cpuinfo")
    return cpu.exists() and "vnni" in cpu.read_text()


def _quantise(model: Any, ranges: dict[str, list[float]]) -> None:
    """Mark each convolution's input and weights as 8-bit; OpenVINO then picks its int8 kernels."""
    marked: dict[Any, Any] = {}
    for node in model.get_ordered_ops():
        if node.get_type_name() != "Convolution":
            continue
        source, weights = node.input_value(0), node.input_value(1).get_node()
        # Taking a maximum commutes with rounding, and is four times as cheap after it.
        reader = source.get_node() if source.get_node().get_type_name() == "MaxPool" else node
        source = reader.input_value(0)
        if source not in marked:
            low, high = (np.float32(bound) for bound in ranges[weights.get_friendly_name()])
            marked[source] = ops.fake_quantize(source, low, high, low, high, 256)
        limit = np.maximum(np.abs(weights.data).max(axis=(1, 2, 3), keepdims=True), np.float32(1e-8))
        reader.input(0).replace_source_output(marked[source].output(0))
        node.input(1).replace_source_output(ops.fake_quantize(weights, -limit, limit, -limit, limit, 255).output(0))


class OpenVinoRuntime:
    name, on_gpu = "openvino", False

    def __init__(self, file: ModelFile, threads: int, precise: bool) -> None:
        core = openvino.Core()
        model = core.read_model(file.data)
        # bf16 would apply to the depth preparation too; int8 leaves that in FP32.
        prepares_depth = any(PRECISE_SCOPE in node.get_friendly_name() for node in model.get_ops())
        self.precision = "fp32"
        if not precise and file.info.ranges and _has_vnni():
            _quantise(model, file.info.ranges)
            self.precision = "int8"
        elif not precise and not prepares_depth and "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
            self.precision = "bf16"
        options = {
            "INFERENCE_PRECISION_HINT": "bf16" if self.precision == "bf16" else "f32",
            "INFERENCE_NUM_THREADS": threads,
            "PERFORMANCE_HINT": "LATENCY",
            "ENABLE_CPU_PINNING": False,  # A robot has other work for its cores.
        }

        @lru_cache(maxsize=2)
        def request_for(shapes: tuple[tuple[str, tuple[int, ...]], ...]) -> Any:
            """A graph compiled for one size is much faster than a dynamic one."""
            sized = model.clone()
            sized.reshape({name: list(shape) for name, shape in shapes})
            return core.compile_model(sized, "CPU", options).create_infer_request()

        self._request_for = request_for

    def __call__(self, feed: Feed) -> list[np.ndarray]:
        request = self._request_for(tuple((name, array.shape) for name, array in feed.items()))
        return list(request.infer(feed, share_inputs=True).to_tuple())
