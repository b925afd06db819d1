"""Scoring a detector, or another method's saved maps, on BSDS ownership or PIOD."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from zipfile import BadZipFile

import cv2
import numpy as np
from tqdm import tqdm

from occlusion_ros.errors import OcclusionError
from occlusion_ros.evaluation.boundaries import count_image
from occlusion_ros.sources.images import decompress
from occlusion_ros.sources.labelled import LabelledImage, read_mat

Predictor = Callable[[str, np.ndarray], tuple[np.ndarray, np.ndarray]]  # name and colour to confidence and theta


def saved_prediction(folder: Path, name: str, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """NAME.npz with `edge` and `ori`; NAME.mat with those inside `edge_ori`, as DOOBNet's; or NAME.png, edges only."""
    paths = [path for suffix in (".npz", ".mat", ".png") if (path := folder / f"{name}{suffix}").exists()]
    if not paths:
        raise OcclusionError(f"{folder} has no {name}.npz, .mat or .png")
    path = paths[0]
    try:
        if path.suffix == ".png":
            edge = decompress(path.read_bytes(), str(path), cv2.IMREAD_GRAYSCALE) / 255
            maps = {"edge": edge, "ori": np.full_like(edge, np.nan)}
        else:
            maps = read_mat(path)["edge_ori"] if path.suffix == ".mat" else dict(np.load(path))
        edge, theta = np.asarray(maps["edge"], np.float32), np.asarray(maps["ori"], np.float32)
    except (KeyError, ValueError, TypeError, BadZipFile, EOFError) as error:
        raise OcclusionError(f"cannot read `edge` and `ori` from {path}: {error}") from error
    if not edge.shape == theta.shape == rgb.shape[:2] or not 0 <= edge.min() <= edge.max() <= 1:
        raise OcclusionError(f"the maps in {path} must be {rgb.shape[1]} x {rgb.shape[0]}, with `edge` between 0 and 1")
    return edge, theta


def count_dataset(images: Sequence[LabelledImage], predict: Predictor) -> np.ndarray:
    """Images x thresholds x counts. Matching runs on every core while the next image is predicted."""
    workers, tables = os.cpu_count() or 1, []
    pending: deque[Future[np.ndarray]] = deque()
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        for image in tqdm(images, "Scoring", unit="image"):
            rgb, truths = image.load()
            pending.append(pool.submit(count_image, *predict(image.name, rgb), truths))
            if len(pending) > 3 * workers:
                tables.append(pending.popleft().result())
        return np.array(tables + [future.result() for future in pending])
