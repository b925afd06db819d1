"""The detector: a frame in, thin edges with their owners out."""

import os
from copy import copy
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from occlusion_ros.detection.evidence import Evidence
from occlusion_ros.detection.frame import Frame
from occlusion_ros.detection.geometric import geometric_evidence
from occlusion_ros.detection.judge import Judge
from occlusion_ros.detection.learned import check_stride, learned_evidence
from occlusion_ros.detection.result import Result
from occlusion_ros.detection.thinning import thin
from occlusion_ros.detection.working_size import working_images
from occlusion_ros.errors import OcclusionError
from occlusion_ros.runtimes.backends import open_runtime
from occlusion_ros.runtimes.catalogue import find_model, model_for
from occlusion_ros.runtimes.model_file import JUDGE, ModelFile, ModelInfo
from occlusion_ros.settings import Settings

_NEEDS_LOADING = ("model", "judge", "backend", "precision", "threads")
_INPUT_NAMES = {"rgbd": "colour and depth", "rgb": "colour", "depth": "depth"}


class Detector:
    """Finds where one surface hides another. Keywords are the fields of `Settings`; None means the default.

    One thread at a time may call a detector.
    """

    def __init__(
        self, model: str | os.PathLike[str] = Settings.model, backend: str = Settings.backend, **settings: Any
    ) -> None:
        if unknown := settings.keys() - {spec.name for spec in fields(Settings)}:
            raise OcclusionError(f"there is no setting called {', '.join(sorted(unknown))}")
        given: dict[str, Any] = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in (settings | {"model": model, "backend": backend}).items()
            if value is not None
        }
        self.settings = Settings(**given)
        self.runtime = None
        self._colourless: Detector | None = None
        self.info = ModelInfo("geometric")
        if self.settings.model != "geometric":
            file = ModelFile.read(find_model(self.settings.model))
            if file.info.name == JUDGE:
                raise OcclusionError(f"{self.settings.model} judges depth and finds no edges: give it as `judge`")
            check_stride(file.info, self.settings)
            self.info, self.runtime = file.info, open_runtime(file, self.settings)
        judge = self.settings.judge
        if judge == "auto":
            judge = JUDGE if self.info.architecture.lite else "none"
        self.judge = None if judge == "none" else Judge(judge, self.settings)

    def __call__(self, rgb: np.ndarray | None = None, depth: np.ndarray | None = None) -> Result:
        """`rgb` is H x W x 3 uint8; `depth` is registered to it, in uint16 millimetres or float metres."""
        if rgb is None and (model := model_for(self.settings.model, "depth")) != self.settings.model:
            self._colourless = self._colourless or self.with_settings(model=model)
            return self._colourless(None, depth)
        frame = Frame.checked(rgb, depth)
        colour, metres = working_images(frame)
        edges = thin(self.evidence(colour, metres).enlarged(frame.shape), self.threshold)
        if self.judge is None or metres is None:
            return Result(edges, frame.depth, self.settings)
        colour = rgb.copy() if rgb is not None and colour is rgb else colour  # The caller may reuse its array.
        return Result(edges, frame.depth, self.settings, partial(self.judge, colour, metres))

    def evidence(self, rgb: np.ndarray | None, metres: np.ndarray | None) -> Evidence:
        """The model's dense output at the images' own size."""
        self.check_inputs("depth" if rgb is None else "rgb" if metres is None else "rgbd")
        if self.runtime is None:
            assert metres is not None
            return geometric_evidence(metres, self.settings)
        return learned_evidence(self.runtime, self.info, rgb, metres, self.settings)

    def check_inputs(self, inputs: str = "auto") -> str:
        """Resolve `auto` to what the model takes, and refuse inputs that it cannot work from."""
        takes = self.info.architecture.takes
        if inputs not in ("auto", "rgbd", *takes):
            needed = _INPUT_NAMES[takes[-1]]
            raise OcclusionError(f"{self.settings.model} needs {needed}, but has only {_INPUT_NAMES[inputs]}")
        return takes[0] if inputs == "auto" else inputs

    @property
    def threshold(self) -> float:
        return self.settings.threshold or self.info.threshold

    @property
    def backend(self) -> str:
        return self.runtime.name if self.runtime else "opencv"

    @property
    def precision(self) -> str:
        return self.runtime.precision if self.runtime else "int16"

    def with_settings(self, **changes: Any) -> "Detector":
        """A detector with other settings, which shares this one's loaded model where it can."""
        settings = replace(self.settings, **changes)
        if any(getattr(settings, name) != getattr(self.settings, name) for name in _NEEDS_LOADING):
            return Detector(**vars(settings))
        check_stride(self.info, settings)
        twin = copy(self)
        twin.settings = settings
        if self._colourless:
            twin._colourless = self._colourless.with_settings(**changes | {"model": self._colourless.settings.model})
        return twin
