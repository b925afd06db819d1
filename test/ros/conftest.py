import importlib.util
import os

import pytest

if not importlib.util.find_spec("rclpy"):
    assert not os.environ.get("REQUIRE_ROS"), "REQUIRE_ROS is set, but rclpy is not importable"


@pytest.fixture(scope="session")
def ros():
    import harness

    from occlusion_ros.ros.transport import use_large_segment

    use_large_segment()
    harness.rclpy.init()
    yield harness
    harness.rclpy.shutdown()


@pytest.fixture
def peer(ros):
    peer = ros.Peer()
    yield peer
    peer.close()
    for process in peer.processes:
        print(process.log)
        assert "Traceback" not in process.log
