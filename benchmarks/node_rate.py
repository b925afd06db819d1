"""The installed launch file under load: frames kept, latency, processor and memory. Needs a sourced workspace."""

import argparse
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "test/ros"))

import numpy as np
import psutil
from harness import Camera, Peer, Process, rclpy, wait_for

from occlusion_ros.cli.options import image_size
from occlusion_ros.evaluation.timing import at_size
from occlusion_ros.outputs import OUTPUTS
from occlusion_ros.ros.transport import use_large_segment
from occlusion_ros.sources.recordings import open_recording


def camera_frames(source, size):
    shots = [load() for load in list(open_recording(source, "rgbd").loaders)[:30]]
    return [at_size((s.rgb, s.depth if s.depth.dtype == np.uint16 else np.uint16(1000 * s.depth)), size) for s in shots]


def detector_process(launch):
    return next(
        child for child in psutil.Process(launch.popen.pid).children() if "detector" in " ".join(child.cmdline())
    )


def publish(options):
    """The camera, in a process of its own. Its stamps are the moments of sending."""
    peer = Peer(options.namespace)
    Camera(peer, camera_frames(options.source, options.size)).rate = options.rate
    try:
        time.sleep(options.seconds + 60)
    except KeyboardInterrupt:
        peer.close()


def measure(options):
    peer, outputs = Peer(), list(OUTPUTS) if options.outputs == ["all"] else options.outputs
    settings = dict(setting.split(":=") for setting in options.settings)
    # A camera_info leaves just before its image, so it counts and times the input without the cost of the image.
    sent = "occlusion_source/rgb/camera_info" if options.camera == "player" else "camera/color/camera_info"
    try:
        if options.camera == "player":
            settings["source"] = options.source
        else:
            peer.processes.append(Process(sys.executable, *sys.argv, "--namespace", peer.namespace))
        launch = peer.launch(**settings)
        peer.listen(*outputs, keep=False)
        peer.listen(sent, keep=False, prefix="")
        wait_for(lambda: len(peer.arrivals[outputs[-1]]) > 45, 60)
        node, start = detector_process(launch), time.monotonic()
        node.cpu_percent()
        time.sleep(options.seconds)
        load, end = node.cpu_percent(), time.monotonic()
        memory, inside = node.memory_info().rss / 1e6, {entry.key: entry.value for entry in peer.status.values}
        time.sleep(0.3)
    finally:
        peer.close()
    inputs = peer.arrivals[sent]
    if options.camera != "player":  # Its stamps tell the moment of sending exactly.
        inputs = {stamp: stamp / 1e9 - time.time() + time.monotonic() for stamp in inputs}
    inputs = {stamp: moment for stamp, moment in inputs.items() if start < moment < end}
    sent_pairs = len(inputs) if options.camera == "player" else max(len(inputs), int(options.rate * (end - start)))
    delays = [
        max(peer.arrivals[name].get(stamp, np.inf) for name in outputs) - moment for stamp, moment in inputs.items()
    ]
    kept = 1000 * np.array([delay for delay in delays if abs(delay) < 2])
    print(
        f"{options.camera} {options.size[1]}x{options.size[0]} {' '.join(options.outputs + options.settings)}: "
        f"{len(kept)} of {sent_pairs} pairs ({len(kept) / sent_pairs:.1%}), {len(kept) / (end - start):.1f} Hz, "
        f"latency {np.median(kept):.1f} ms (in the node {inside['latency (ms)']}), {load:.0f}% of a core, "
        f"{memory:.0f} MB, {inside['backend']} {inside['precision']}, exit status {launch.popen.returncode}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="An RGB-D recording, or demo.")
    parser.add_argument("settings", nargs="*", help="Launch arguments, as NAME:=VALUE.")
    parser.add_argument("--camera", choices=("player", "stock", "large-segment"), default="player")
    parser.add_argument("--outputs", nargs="+", default=["edges", "ownership"], help="Or: all.")
    parser.add_argument("--size", type=image_size, default=(480, 640))
    parser.add_argument("--rate", type=float, default=30)
    parser.add_argument("--seconds", type=float, default=7, help="With the player, keep it shorter than the recording.")
    parser.add_argument("--namespace", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.namespace or options.camera == "large-segment":
        use_large_segment()
    rclpy.init(args=[], signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
    publish(options) if options.namespace else measure(options)
