"""The node and the player: the only code that imports rclpy."""
