"""From a frame to thin edges with owners, and what follows from them. No ROS, files or training."""
