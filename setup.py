"""For both pip and colcon, which reads its metadata from here and not from pyproject.toml."""

from glob import glob

from setuptools import find_packages, setup

NAME = "occlusion_ros"
EVALUATE = ["scipy>=1.8", "lap", "matplotlib"]

setup(
    name=NAME,
    version="0.4.0",
    description="Real-time occlusion edges and their owners, from an RGB-D camera.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[f"{NAME}*"]),
    package_data={NAME: ["models/*", "config/*.xml", "demo/*.txt", "demo/*/*", "py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.py")),
        (f"share/{NAME}/config", glob("config/*.*")),
        (f"share/{NAME}/config/recipes", glob("config/recipes/*.*")),
    ],
    install_requires=[
        "numpy>=1.21",
        "opencv-python-headless>=4.5",
        "onnx",
        "onnxruntime>=1.16",
        "pillow",
        "rosbags>=0.11",
        "tqdm",
    ],
    extras_require={
        "openvino": ["openvino>=2024.6"],
        "tensorrt": ["tensorrt", "cuda-bindings"],
        "evaluate": EVALUATE,
        "train": ["torch>=2.9", "embreex", "huggingface_hub", "safetensors", "scikit-image", *EVALUATE],
        "test": ["pytest", "hypothesis", *EVALUATE],
    },
    entry_points={
        "console_scripts": [
            f"occlusion = {NAME}.cli:main",
            f"detector = {NAME}.ros.node:main",
            f"player = {NAME}.ros.player:main",
        ]
    },
)
