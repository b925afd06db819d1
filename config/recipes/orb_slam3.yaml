%YAML:1.0
# Not run: checked against ORB-SLAM3's settings reader. Put these in your camera's settings file,
# and give your ROS wrapper occlusion/depth_masked as its depth topic.
Camera.RGB: 1
RGBD.DepthMapFactor: 1000.0  # for a 16UC1 camera; 1.0 for 32FC1, since depth_masked keeps the input's encoding
