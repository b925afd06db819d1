"""Photographs whose occlusion edges people have labelled: BSDS ownership and PIOD."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from occlusion_ros.errors import OcclusionError
from occlusion_ros.sources.images import read_colour


@dataclass(frozen=True)
class LabelledImage:
    image: Path
    labels: Path

    @property
    def name(self) -> str:
        return self.image.stem

    def load(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the colour, and for each annotation theta on its edges and NaN elsewhere."""
        rgb = read_colour(self.image)
        try:
            contents = read_mat(self.labels)
            thetas = _bsds(contents["gtStruct"]) if "gtStruct" in contents else _piod(contents["bndinfo_pascal"])
        except (KeyError, IndexError, TypeError) as error:
            raise OcclusionError(f"{self.labels} holds neither BSDS ownership nor PIOD labels ({error!r})") from error
        if any(theta.shape != rgb.shape[:2] for theta in thetas):
            raise OcclusionError(f"{self.labels} and {self.image} differ in size")
        return rgb, [theta.astype(np.float32) for theta in thetas]


def read_mat(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    try:
        return loadmat(path, simplify_cells=True)
    except Exception as error:  # SciPy's reader raises many kinds.
        raise OcclusionError(f"cannot read {path} as a MATLAB file: {error}") from error


def _bsds(labels: dict[str, Any]) -> list[np.ndarray]:
    annotations = labels["gt_theta"]
    single = getattr(annotations, "ndim", 1) == 3
    return [np.where(maps[..., 0] > 0, maps[..., 1], np.nan) for maps in ([annotations] if single else annotations)]


def _piod(labels: dict[str, Any]) -> list[np.ndarray]:
    theta = labels["OrientMap"]
    on_edge = np.zeros(theta.size, bool)
    if labels["ne"]:
        # MATLAB counts from 1, down the columns.
        on_edge[np.hstack(list(np.atleast_1d(labels["edges"]["indices"]))).astype(int) - 1] = True
    return [np.where(on_edge.reshape(theta.shape, order="F"), theta, np.nan)]


def is_labelled(folder: Path) -> bool:
    return any((folder / part).exists() for part in ("trainfg", "testfg", "Data", "JPEGImages", "val_doc_2010.txt"))


def labelled_images(folder: Path, split: str) -> list[LabelledImage]:
    """List a dataset's `train` or `test` split."""

    def part(*names: str) -> Path:
        found = [folder / name for name in names if (folder / name).exists()]
        if not found:
            raise OcclusionError(f"the dataset in {folder} has no {names[0]}")
        return found[0]

    if (folder / "trainfg").exists() or (folder / "testfg").exists():
        images, labels = part("images", "BSDS300/images/train"), sorted(part(f"{split}fg").glob("[!.]*.mat"))
    else:
        images, data = part("JPEGImages"), part("Data")
        tests = set(part("val_doc_2010.txt").read_text("utf-8-sig").split())
        names = tests if split == "test" else {path.stem for path in data.glob("[!.]*.mat")} - tests
        labels = [data / f"{name}.mat" for name in sorted(names)]
    items = [LabelledImage(images / f"{path.stem}.jpg", path) for path in labels]
    if missing := [path for item in items for path in (item.image, item.labels) if not path.exists()]:
        raise OcclusionError(f"the dataset in {folder} lacks {len(missing)} file(s), the first being {missing[0]}")
    if not items:
        raise OcclusionError(f"the dataset in {folder} has no {split} labels")
    return items
