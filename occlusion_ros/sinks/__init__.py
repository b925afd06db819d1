"""Results as ROS messages, files, videos and bags."""
