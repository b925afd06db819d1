"""The real node, with a network that takes 200 ms: the one that SLOW names."""

import os
import time

from occlusion_ros import Detector
from occlusion_ros.detection.judge import Judge
from occlusion_ros.ros.node import main

if __name__ == "__main__":
    owner, name = {"model": (Detector, "evidence"), "judge": (Judge, "__call__")}[os.environ["SLOW"]]
    work = getattr(owner, name)
    setattr(owner, name, lambda *arguments: time.sleep(0.2) or work(*arguments))
    main()
