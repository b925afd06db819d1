"""What the int8 paths share: whether the processor gains from them, and the range of each tensor."""

from pathlib import Path

import onnx

_KEEP_VALUES = ("Resize", "MaxPool")


def has_vnni() -> bool:
    """Without VNNI, x86 sums of int8 products can saturate."""
    cpu = Path("/proc/cpuinfo")
    return cpu.exists() and "vnni" in cpu.read_text()


def tensor_ranges(graph: onnx.GraphProto, measured: dict[str, list[float]]) -> dict[str, list[float]]:
    """From the convolutions' inputs to all that lies between them, so that sums and copies move bytes too.

    Nothing that a ReLU gives can exceed a sum of which it is part.
    """
    ranges = {node.input[0]: measured[node.input[1]] for node in graph.node if node.op_type == "Conv"}
    for node in reversed(graph.node):
        known = ranges.get(node.output[0])
        if known and known[0] == 0 and node.op_type in ("Add", "Concat", *_KEEP_VALUES):
            for name in node.input[:1] if node.op_type in _KEEP_VALUES else node.input:
                ranges.setdefault(name, known)
    for node in graph.node:
        if node.op_type in _KEEP_VALUES and node.output[0] in ranges:
            ranges[node.output[0]] = ranges[node.input[0]]
    return ranges
