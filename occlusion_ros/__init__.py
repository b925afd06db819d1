"""Occlusion edges and their owners, from colour and depth."""

from occlusion_ros.detection.detector import Detector
from occlusion_ros.detection.result import Result
from occlusion_ros.errors import OcclusionError

__all__ = ["Detector", "OcclusionError", "Result"]
__version__ = "0.4.0"
