"""Setting Fast DDS up for images. Its stock shared-memory segment holds less than one."""

import atexit
import os
import tempfile
from pathlib import Path

_PROFILES = Path(__file__).resolve().parent.parent / "config"
_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS")
_DEFAULT_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_SOCKET_BUFFER = 4 * 2**20
_SOCKET_LIMIT = Path("/proc/sys/net/core/rmem_max")


def _receiving_by_udp(profile: Path) -> Path:
    """A camera that is offered no shared memory sends by UDP, and so cannot overrun its own small segment."""
    udp, transports = "<type>UDPv4</type>", "<useBuiltinTransports>"
    text = profile.read_text().replace(udp, f"{udp}<receiveBufferSize>{_SOCKET_BUFFER}</receiveBufferSize>")
    locators = "<defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>"
    with tempfile.NamedTemporaryFile("w", suffix=".xml", delete=False) as file:
        file.write(text.replace(transports, locators + transports))
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return Path(file.name)


def use_large_segment(hears_cameras: bool = False) -> None:
    """Call it before rclpy.init. The user's own configuration comes first."""
    if any(name in os.environ for name in _VARIABLES) or any(Path(name).exists() for name in _DEFAULT_FILES):
        return
    # A profile's transports would override the request to stay on this machine, so that has a profile of its own.
    local = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    local |= os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
    profile = _PROFILES / ("fastdds_localhost.xml" if local else "fastdds.xml")
    if hears_cameras and _SOCKET_LIMIT.exists() and int(_SOCKET_LIMIT.read_text()) >= _SOCKET_BUFFER:
        profile = _receiving_by_udp(profile)
    os.environ[_VARIABLES[0]] = str(profile)
