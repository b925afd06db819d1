"""Writing files so that none is ever left half written or silently replaced."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from occlusion_ros.errors import OcclusionError

_ROOM_TO_CLOSE = 16 * 2**20


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes `path`'s place on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def refuse_to_replace(path: Path, overwrite: bool) -> None:
    in_use = any(path.iterdir()) if path.is_dir() else path.exists()
    if in_use and not overwrite:
        raise OcclusionError(f"{path} is already in use: choose another place, or pass --overwrite")


def require_room(folder: Path, size: int) -> None:
    """Stop while a bag or video can still be closed: one that meets a full disk is lost whole."""
    if shutil.disk_usage(folder).free < size + _ROOM_TO_CLOSE:
        raise OcclusionError(f"the disk that holds {folder} is nearly full; the finished frames are kept")


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "occlusion_ros"
