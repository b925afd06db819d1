"""`format1` holds files that format 1's release wrote: its ofnet_lite, and a run stopped after one step of two."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scenes import box_scene

from occlusion_ros import Detector
from occlusion_ros.sources.recordings import open_recording

STORED = Path(__file__).parent / "format1"


def difference(model, backend, precision):
    """From the stored graph, run as it is."""
    shot = next(open_recording("demo", "rgbd").loaders)()
    expected = Detector(STORED / "ofnet_lite.onnx", "onnxruntime", precision="fp32")(shot.rgb, shot.depth).confidence
    found = Detector(model, backend, precision=precision)(shot.rgb, shot.depth).confidence
    return np.abs(found - expected).sum() / expected.sum()


@pytest.mark.parametrize("backend", ["onnxruntime", "openvino", "torch"])
def test_a_format_1_model_runs_on_each_backend(backend):
    pytest.importorskip(backend)
    assert difference(STORED / "ofnet_lite.onnx", backend, "auto") < 0.12


def test_a_format_1_model_filters_depth():
    rgb, depth = box_scene(near=1000, far=2000)
    depth[60, 39] = 1500
    ruled, judged = (
        Detector(STORED / "ofnet_lite.onnx", judge=judge)(rgb, depth).filtered_depth() for judge in ("none", "auto")
    )
    assert ruled[60, 39] == 0 and np.count_nonzero(ruled != depth) < 30
    assert judged[60, 39] == 0 and np.mean(judged != depth) < 0.01


def test_format_1_weights_export_to_the_same_model(tmp_path, occlusion):
    pytest.importorskip("torch")
    assert occlusion("export", STORED / "ofnet_lite.safetensors", "--out", tmp_path / "again.onnx")[0] == 0
    assert difference(tmp_path / "again.onnx", "onnxruntime", "fp32") < 0.03


def test_a_run_begun_in_format_1_resumes(tmp_path, occlusion):
    torch = pytest.importorskip("torch")
    shutil.copy(STORED / "checkpoint.pt", tmp_path)
    status, text = occlusion(
        "train", "--init", "ofnet_lite", "--out", tmp_path, "--scenes", 1, "--steps", 2, "--batch", 1
    )
    assert status == 0, text
    assert torch.load(tmp_path / "checkpoint.pt")["step"] == 2
    assert Detector(tmp_path / "ofnet_lite.onnx")(*box_scene()).edges.sum() > 100
