"""Ownership F, the headline score, on scenes with exact edges and several sensors' depth."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from occlusion_ros.errors import OcclusionError
from occlusion_ros.evaluation.matching import match, same_owner
from occlusion_ros.sources.images import read_colour, read_depth

RADIUS = 2.0


@dataclass(frozen=True)
class Scene:
    name: str
    sensor: str
    rgb: np.ndarray
    depth: np.ndarray
    theta: np.ndarray  # NaN off the true edges
    ignore: np.ndarray


def read_scenes(folder: Path) -> Iterator[Scene]:
    for scene in sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith(".")):
        try:
            with np.load(scene / "truth.npz") as truth:
                theta, ignore = truth["theta"].astype(np.float32), truth["ignore"]
        except (OSError, KeyError, ValueError, BadZipFile, EOFError) as error:
            raise OcclusionError(f"cannot read theta and ignore from {scene / 'truth.npz'}: {error}") from error
        rgb, depths = read_colour(scene / "rgb.png"), sorted(scene.glob("depth_*.png"))
        if not depths:
            raise OcclusionError(f"{scene} has no depth_SENSOR.png")
        for path in depths:
            yield Scene(scene.name, path.stem.removeprefix("depth_"), rgb, read_depth(path), theta, ignore)


def judge(edges: np.ndarray, theta: np.ndarray, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """For each edge pixel in reading order: whether it is right, and whether it counts at all."""
    true = np.isfinite(scene.theta)
    mine, theirs = match(np.argwhere(edges), np.argwhere(true), RADIUS)
    right, counted = np.zeros(np.count_nonzero(edges), bool), ~scene.ignore[edges]
    right[mine], counted[mine] = same_owner(theta[edges][mine], scene.theta[true][theirs]), True
    return right, counted


def ownership_f(scenes: Iterable[Scene], predict: Callable[[Scene], tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
    """F for each sensor, and their mean. `predict` gives edges and theta."""
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
    for scene in scenes:
        right, counted = judge(*predict(scene), scene)
        counts[scene.sensor] += 2 * right.sum(), counted.sum() + np.isfinite(scene.theta).sum()
    scores = {sensor: float(hits / max(total, 1)) for sensor, (hits, total) in counts.items()}
    return {**scores, "mean": float(np.mean(list(scores.values())))}
