"""One training example a seed: a scene, its truth, and several cameras' takes on it."""

from functools import partial
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from occlusion_ros.files import atomic
from occlusion_ros.training.generator import sensors
from occlusion_ros.training.generator.layouts import random_layout, still_life
from occlusion_ros.training.generator.rendering import Renderer
from occlusion_ros.training.generator.textures import texture_atlas
from occlusion_ros.training.generator.truth import true_steps

SHAPE = (224, 256)
STEP_UNIT = 0.001  # Steps are stored as uint8 multiples of this.
FIRST_STEREO_TAKE, FIRST_PASSIVE_TAKE = 3, 4
_SCENES_PER_ATLAS = 200
_FORMAT = 2  # is in each file's name, so examples of another format are rendered anew


def blank_example(shape: tuple[int, int] = SHAPE) -> np.ndarray:
    fields = [
        ("rgb", np.uint8, (2, *shape, 3)),
        ("depth", np.uint16, (6, *shape)),
        ("true_depth", np.uint16, shape),  # 0 where unknown
        ("step", np.uint8, shape),
        ("doubt", np.uint8, shape),
        ("toward_owner", np.int8, (*shape, 2)),
    ]
    return np.zeros((), fields)


def make_example(seed: int, index: int, textures: Path | None = None, shape: tuple[int, int] = SHAPE) -> np.ndarray:
    rng = np.random.default_rng([seed, index])
    atlas = texture_atlas(seed + index // _SCENES_PER_ATLAS, textures)
    while True:
        layout = (still_life if rng.random() < 0.2 else random_layout)(rng, shape)
        renderer = Renderer(layout, atlas, rng)
        view = renderer(layout.camera)
        steps = true_steps(view.depth)
        inside_something = np.percentile(view.depth, 1) < 0.3
        if not inside_something and (np.mean(steps.size > 0.03) > 0.012 or rng.random() < 0.25):
            break
    pair = sensors.StereoPair.render(rng, renderer, layout.camera, view)
    takes = [
        sensors.structured_light(rng, view, harsh_share=0) if rng.random() < 0.85 else view.depth,
        sensors.time_of_flight(rng, view),
        sensors.structured_light(rng, view, harsh_share=1)
        if rng.random() < 0.65
        else sensors.time_of_flight(rng, view),
        sensors.active_stereo(rng, pair),
        sensors.passive_stereo(rng, pair),
        sensors.passive_stereo(rng, pair),
    ]
    example = blank_example(shape)
    example["rgb"] = [sensors.photograph(rng, view.rgb) for _ in range(2)]
    example["depth"] = [sensors.millimetres(sensors.lose_depth(rng, take, view)) for take in takes]
    example["true_depth"] = sensors.millimetres(view.depth)
    example["step"], example["doubt"] = (np.clip(size / STEP_UNIT, 0, 255) for size in (steps.size, steps.doubt))
    example["toward_owner"] = steps.toward_owner
    return example


def _store(seed: int, textures: Path | None, shape: tuple[int, int], job: tuple[int, Path]) -> None:
    cv2.setNumThreads(1)
    with atomic(job[1]) as scratch:
        np.save(scratch, make_example(seed, job[0], textures, shape))


def generate(
    folder: Path, count: int, seed: int, textures: Path | None, workers: int, shape: tuple[int, int] = SHAPE
) -> list[Path]:
    """Render the examples that `folder` does not hold yet, and return all their paths."""
    paths = [folder / f"{seed}-{index:06d}-{shape[1]}x{shape[0]}.v{_FORMAT}.npy" for index in range(count)]
    jobs = [(index, path) for index, path in enumerate(paths) if not path.exists()]
    if jobs:
        with get_context("spawn").Pool(workers) as pool:
            stored = pool.imap_unordered(partial(_store, seed, textures, shape), jobs, chunksize=4)
            list(tqdm(stored, "Rendering", len(jobs), unit="scene"))
    return paths
