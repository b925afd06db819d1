import sqlite3
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from rosbags.convert import convert
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from scenes import DATA, box_scene, needs_data, outline_scores

from occlusion_ros import OcclusionError
from occlusion_ros.settings import SourceOptions
from occlusion_ros.sinks.messages import MessageBuilder
from occlusion_ros.sources.calibration import Calibration
from occlusion_ros.sources.decoding import decode_depth, stamp_of
from occlusion_ros.sources.recordings import open_recording

STORE = get_typestore(Stores.ROS2_HUMBLE)
BUILD = MessageBuilder(STORE.types.__getitem__, np.asarray, lambda values: np.array(values, float))
STAMPS = [10**9 + index * 33_000_000 for index in range(40)]


def write_bag(path, stamps=STAMPS, storage=StoragePlugin.SQLITE3, compression=None):
    """An unregistered RealSense, whose /tf_static comes once, after the first frame."""
    (rgb, depth), types, links = box_scene(), STORE.types, {}
    writer = Writer(path, version=8, storage_plugin=storage)
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)

    def put(topic, time, message):
        if topic not in links:
            links[topic] = writer.add_connection(topic, message.__msgtype__, typestore=STORE)
        writer.write(links[topic], time, STORE.serialize_cdr(message, message.__msgtype__))

    shift, turn = types["geometry_msgs/msg/Vector3"](0.05, 0, 0), types["geometry_msgs/msg/Quaternion"](0, 0, 0, 1)
    pose = types["geometry_msgs/msg/Transform"](shift, turn)
    link = types["geometry_msgs/msg/TransformStamped"](BUILD.header(0, "color"), "depth", pose)
    with writer:
        for stamp in stamps:
            for frame, name, image in (("color", "image_raw", rgb), ("depth", "image_rect_raw", np.roll(depth, -8, 1))):
                header = BUILD.header(stamp, frame)
                put(f"/cam/{frame}/{name}", stamp + 5, BUILD(image, header))
                calibration = Calibration.pinhole(depth.shape, 160, 160, 79.5, 59.5)
                put(f"/cam/{frame}/camera_info", stamp + 6, BUILD.camera_info(calibration, header))
            if stamp == STAMPS[0]:
                put("/tf_static", stamp + 7, types["tf2_msgs/msg/TFMessage"]([link]))
    return path


def to_ros1(source, path, compress=None):
    convert([source], path, "sqlite3", 8, compress, "file", STORE, None, (), (), (), ())
    return path


def split(folder):
    folder.mkdir()
    for index, stamps in enumerate((STAMPS[:25], STAMPS[25:])):
        part = write_bag(folder.parent / f"part{index}", stamps)
        next(part.glob("*.db3")).rename(folder / f"bag_{index}.db3")
    return folder


def without_definitions(path):
    with closing(sqlite3.connect(next(write_bag(path).glob("*.db3")))) as database, database:
        database.execute("DELETE FROM message_definitions")
    return path


KINDS = {
    "sqlite3": write_bag,
    "mcap": lambda path: write_bag(path, storage=StoragePlugin.MCAP),
    "a bare mcap file": lambda path: next(write_bag(path, storage=StoragePlugin.MCAP).glob("*.mcap")),
    "zstd file": lambda path: write_bag(path, compression=CompressionMode.FILE),
    "zstd messages": lambda path: write_bag(path, compression=CompressionMode.MESSAGE),
    "ros1": lambda path: to_ros1(write_bag(path), path.with_suffix(".bag")),
    "split": split,
    "humble": without_definitions,
}


def shots(path, inputs="rgbd", **options):
    return [load() for load in open_recording(path, inputs, SourceOptions(**options)).loaders]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_bag_gives_every_pair_registered(tmp_path, kind):
    read = shots(KINDS[kind](tmp_path / "bag"))
    assert [shot.stamp for shot in read] == STAMPS
    assert np.array_equal(read[0].depth == 1000, box_scene()[1] == 1000)


@pytest.mark.parametrize("kind", ["a bare mcap file", "ros1"])
def test_a_bag_cut_off_in_mid_write_gives_its_finished_frames(tmp_path, kind):
    path = KINDS[kind](tmp_path / "bag")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    stamps = [shot.stamp for shot in shots(path)]
    assert len(stamps) >= 20 and stamps == STAMPS[: len(stamps)]


def test_a_file_that_is_no_bag_and_a_missing_topic_are_named(tmp_path):
    (tmp_path / "x.db3").write_text("hello")
    with pytest.raises(OcclusionError, match="cannot read the bag"):
        shots(tmp_path / "x.db3")
    with pytest.raises(OcclusionError, match="/cam/color/image_raw"):
        shots(write_bag(tmp_path / "bag"), rgb_topic="/nope", depth_topic="/cam/depth/image_rect_raw")


@pytest.mark.parametrize("kind", ["sqlite3", "ros1"])
def test_detect_writes_a_bag_with_the_original_stamps_camera_info_and_tf(tmp_path, occlusion, kind):
    outputs = ("--outputs", "edges", "points", "depth_filtered")
    assert occlusion("detect", KINDS[kind](tmp_path / "in"), "--out", tmp_path / "out", "--bag", *outputs)[0] == 0
    with AnyReader([tmp_path / "out/bag"]) as reader:
        topics = {name: [reader.deserialize(data, link.msgtype) for link, _, data in reader.messages(topic.connections)]
                  for name, topic in reader.topics.items()}  # fmt: skip
    for name in ("edges", "points", "camera_info"):
        assert [stamp_of(message) for message in topics[f"/occlusion/{name}"]] == STAMPS
    assert min(outline_scores(topics["/occlusion/edges"][0].data.reshape(120, 160) > 0, box_scene()[1])) > 0.9
    assert decode_depth(topics["/occlusion/depth_filtered"][0])[60, 80] == 1000
    assert topics["/tf_static"][0].transforms[0].transform.translation.x == 0.05


def test_a_disk_that_fills_leaves_a_whole_bag_and_video(tmp_path, occlusion, monkeypatch):
    bag, free = write_bag(tmp_path / "in"), iter([10**9] * 10)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=next(free, 10**6)))
    status, text = occlusion("detect", bag, "--out", tmp_path / "out", "--bag", "--model", "geometric")
    assert status == 1 and "nearly full" in text
    with AnyReader([tmp_path / "out/bag"]) as reader:
        assert reader.topics["/occlusion/edges"].msgcount == 5
    assert cv2.VideoCapture(str(tmp_path / "out/overlay.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 5


def test_frames_that_share_a_stamp_do_not_replace_each_other(tmp_path, occlusion):
    bag = write_bag(tmp_path / "in", STAMPS[:1] * 2)
    assert occlusion("detect", bag, "--out", tmp_path / "out", "--model", "geometric")[0] == 0
    assert cv2.imread(str(tmp_path / "out/edges/1.000000000_2.png")).any()


@needs_data
def test_real_bags():
    raw, png, packed = (
        shots(DATA / f"bags/spot_{name}.bag", "depth")[0] for name in ("raw", "compressedDepth", "compressed")
    )
    assert raw.depth.any() and np.array_equal(raw.depth, png.depth) and np.array_equal(raw.depth, packed.depth)
    topic = "/spot/camera/hand_color/image"
    plain, jpeg = (
        shots(DATA / f"bags/spot_{name}.bag", "rgb", rgb_topic=topic)[0].rgb for name in ("raw", "compressed")
    )
    assert np.abs(plain.astype(int) - jpeg).mean() < 0.7 * np.abs(plain.astype(int) - jpeg[..., ::-1]).mean()
    assert [len(shots(DATA / "bags/realsense_sdk.bag", inputs)) for inputs in ("rgb", "depth")] == [1, 2]
    for name, options in (("realsense_sdk", {}), ("spot_raw", {"rgb_topic": topic})):
        with pytest.raises(OcclusionError, match="inputs:=depth"):
            shots(DATA / f"bags/{name}.bag", **options)
