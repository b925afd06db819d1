"""Small scenes, and the messages that a driver would send for them."""

import struct
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared/data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason="the public datasets are not in ../shared/data")


def box_scene(height=120, width=160, near=1000, far=2000):
    """An orange box before a blue wall, filling the middle half of each side."""
    rgb = np.full((height, width, 3), (70, 90, 140), np.uint8)
    depth = np.full((height, width), far, np.uint16)
    inside = np.s_[height // 4 : 3 * height // 4, width // 4 : 3 * width // 4]
    rgb[inside], depth[inside] = (230, 140, 50), near
    return rgb, depth


def outline_scores(edges, depth, tolerance=1.5):
    """The share of the box's outline that is found, and the share of edges that lie on it."""
    near = (depth == depth[depth.shape[0] // 2, depth.shape[1] // 2]).astype(np.uint8)
    outline = near > cv2.erode(near, np.ones((3, 3)))

    def within(these, those):
        return np.mean(cv2.distanceTransform((~those).view(np.uint8), cv2.DIST_L2, 5)[these] <= tolerance)

    return within(outline, edges), within(edges, outline)


def header(seconds=1.0, frame="optical"):
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    return SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec), frame_id=frame)


def image_message(array, encoding, padding=0, big_endian=False, **changes):
    rows = array.astype(array.dtype.newbyteorder(">" if big_endian else "<")).reshape(len(array), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)))
    fields = {"header": header(), "height": len(array), "width": array.shape[1], "encoding": encoding}
    fields |= {"step": rows.shape[1], "is_bigendian": big_endian, "data": rows.tobytes()}
    return SimpleNamespace(**fields | changes)


def encode_rvl(depth):
    nibbles, values, position, last = [], depth.ravel().tolist(), 0, 0

    def put(number):
        while number > 7:
            nibbles.append(8 | number & 7)
            number >>= 3
        nibbles.append(number)

    while position < len(values):
        start = position
        while position < len(values) and not values[position]:
            position += 1
        put(position - start)
        start = position
        while position < len(values) and values[position]:
            position += 1
        put(position - start)
        for value in values[start:position]:
            put(2 * (value - last) if value >= last else 2 * (last - value) - 1)
            last = value
    digits = "".join(f"{nibble:x}" for nibble in nibbles + [0] * (-len(nibbles) % 8))
    return struct.pack("<II", *depth.shape[::-1]) + np.frombuffer(bytes.fromhex(digits), ">u4").astype("<u4").tobytes()


def compressed_depth(depth, codec="png"):
    encoding, a, b = "16UC1", 0, 0
    if depth.dtype.kind == "f":
        encoding, a, b = "32FC1", 10100.0, -1009.0
        depth = np.nan_to_num(np.rint(a / depth + b)).astype(np.uint16)
    payload = encode_rvl(depth) if codec == "rvl" else cv2.imencode(".png", depth)[1].tobytes()
    form = f"{encoding}; compressedDepth {codec}".strip()
    return SimpleNamespace(header=header(), format=form, data=struct.pack("<iff", 0, a, b) + payload)


def write_folder(folder, names, rgb_folder="rgb", depth_folder="depth", suffix=".png", shape=(120, 160)):
    """Frame i has its wall at 2000 + i, in depth and in one colour pixel, so a wrong pairing shows."""
    for index, name in enumerate(names):
        rgb, depth = box_scene(*shape, far=2000 + index)
        rgb[:16, :16] = 10 * index % 256
        for inner, image, ending in ((rgb_folder, rgb[..., ::-1], suffix), (depth_folder, depth, ".png")):
            (folder / inner).mkdir(parents=True, exist_ok=True)
            (folder / inner / f"{name}{ending}").write_bytes(cv2.imencode(ending.lower(), image)[1].tobytes())
    return folder
