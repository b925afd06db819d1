"""The second network, which judges the depth. It loads and runs only for the outputs that need it."""

from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock

import numpy as np

from occlusion_ros.background import in_background
from occlusion_ros.detection.learned import run_network
from occlusion_ros.errors import OcclusionError
from occlusion_ros.runtimes.backends import open_runtime
from occlusion_ros.runtimes.catalogue import find_model
from occlusion_ros.runtimes.model_file import JUDGE, JUDGE_STEP, LARGEST_CORRECTION, ModelFile, Runtime
from occlusion_ros.settings import Settings


@dataclass(frozen=True)
class Verdict:
    """Maps at the working size. Chances are uint8."""

    metres: np.ndarray
    phantom: np.ndarray  # the chance that this depth is wrong
    correction: np.ndarray  # uint8: from this depth to that of the nearest edge's owner
    sure: np.ndarray  # the chance that the corrected depth is within a step of the owner's
    with_colour: bool = True

    def corrected(self, pixels: np.ndarray) -> np.ndarray:
        steps = (self.correction.take(pixels) / np.float32(127.5) - 1) * LARGEST_CORRECTION
        return self.metres.take(pixels) * np.exp(steps * JUDGE_STEP)


class Judge:
    """Results ask for their verdicts later, from any thread."""

    def __init__(self, name: str, settings: Settings) -> None:
        self._file, self._lock = ModelFile.read(find_model(name)), Lock()
        self._settings = replace(settings, model=name, min_step=JUDGE_STEP)
        self.info = self._file.info
        if self.info.name != JUDGE:
            raise OcclusionError(f"{name} finds edges, and cannot judge depth: give a {JUDGE} model, auto or none")

    @cached_property
    def loading(self) -> "Future[Runtime]":
        """Asking for this starts it."""
        return in_background(lambda: open_runtime(self._file, self._settings))

    def __call__(self, rgb: np.ndarray | None, metres: np.ndarray) -> Verdict:
        with self._lock:
            maps = run_network(self.loading.result(), self.info, rgb, metres, self._settings)
        height, width = metres.shape
        phantom, correction, sure = (np.ascontiguousarray(image[0, :height, :width]) for image in maps)
        return Verdict(metres, phantom, correction, sure, rgb is not None)
