"""The real node, with a model that takes 200 ms."""

import time

from occlusion_ros import Detector
from occlusion_ros.ros.node import main

if __name__ == "__main__":
    evidence = Detector.evidence
    Detector.evidence = lambda *arguments: time.sleep(0.2) or evidence(*arguments)
    main()
