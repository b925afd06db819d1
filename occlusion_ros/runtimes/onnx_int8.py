"""ofnet_lite's graph, marked up for ONNX Runtime's int8 kernels."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from occlusion_ros.runtimes.eight_bit import tensor_ranges

_LARGEST_LOGIT = 8.0  # Beyond it, a sigmoid or tanh rounded to uint8 no longer changes.


class _Builder:
    """A list of nodes that grows at its end."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._constants = graph.initializer

    def __call__(self, operator: str, *inputs: str | np.ndarray, output: str = "", **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        self.nodes.append(helper.make_node(operator, names, [output or f"int8/{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def _constant(self, values: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(values, f"int8/constant{len(self._constants)}"))
        return self._constants[-1].name

    def rounded(self, values: np.ndarray, level: np.ndarray, kind: type) -> str:
        """Constants, with a size of level for each filter."""
        whole = np.rint(values.T / level).T.astype(kind)
        return self("DequantizeLinear", whole, level.astype(np.float32), np.zeros(len(level), kind), axis=0)

    def enlarged(self, levels: str, factor: int) -> str:
        """As a nearest Resize, which copies channels-last bytes one by one. The transposes cancel their neighbours'."""
        pixels = self("Transpose", levels, perm=[0, 2, 3, 1])
        tiled = self("Tile", self("Tile", pixels, np.array([1, 1, 1, factor])), np.array([1, 1, factor, 1]))
        shape = self("Mul", self("Shape", pixels), np.array([1, factor, factor, 1]))
        return self("Transpose", self("Reshape", tiled, shape), perm=[0, 3, 1, 2])


def _stored(graph: onnx.GraphProto) -> dict[str, np.ndarray]:
    """The weights under all their names, and the factors of each Resize."""
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant":
            stored[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
        elif node.op_type in ("Identity", "Concat") and stored.keys() >= set(node.input):
            parts = [stored[name] for name in node.input]
            stored[node.output[0]] = np.concatenate(parts) if parts[1:] else parts[0]
    return stored


def in_eight_bits(model: onnx.ModelProto, ranges: dict[str, list[float]]) -> onnx.ModelProto:
    """The first convolutions, whose few input channels are signed, are faster in FP32 and stay so."""
    graph, stored, add = model.graph, _stored(model.graph), _Builder(model.graph)
    layers = [node for node in graph.node if node.op_type == "Conv" and ranges[node.input[1]][0] == 0]
    # Each is the size of one level, and the level that means 0.
    scales = {name: (high / 255, 0) for name, (low, high) in tensor_ranges(graph, ranges).items() if low == 0}
    logits = {layer.output[0] for layer in layers} - {node.input[0] for node in graph.node if node.op_type == "Relu"}
    scales |= dict.fromkeys(logits, (_LARGEST_LOGIT / 128, 128))
    levels: dict[str, str] = {}
    for layer in layers:
        weights, bias = (stored[name] for name in layer.input[1:])
        level = np.maximum(np.abs(weights).max((1, 2, 3)), 1e-4) / 127
        layer.input[1] = add.rounded(weights, level, np.int8)
        layer.input[2] = add.rounded(bias, level * scales[layer.input[0]][0], np.int32)
    for node in graph.node:
        if (name := node.output[0]) not in scales:
            add.nodes.append(node)
            continue
        scale = np.array(scales[name][0], np.float32), np.array(scales[name][1], np.uint8)
        if node.op_type == "Resize":
            levels[name] = add.enlarged(levels[node.input[0]], int(stored[node.input[2]][-1]))
        else:
            node.output[0] = f"{name}/exact"
            add.nodes.append(node)
            levels[name] = add("QuantizeLinear", node.output[0], *scale)
        add("DequantizeLinear", levels[name], *scale, output=name)
    marked = helper.make_graph(add.nodes, graph.name, graph.input, graph.output, graph.initializer)
    return helper.make_model(marked, opset_imports=model.opset_import, ir_version=model.ir_version)
