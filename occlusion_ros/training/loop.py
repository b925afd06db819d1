"""One training loop for every model: seeded, resumable, on a GPU or several processes when offered."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from occlusion_ros.errors import OcclusionError
from occlusion_ros.files import atomic
from occlusion_ros.training.optimisers import make_optimiser

CHECKPOINT_FORMAT = 1
_SECONDS_BETWEEN_CHECKPOINTS = 60

Batch = dict[str, Tensor]
Sampler = Callable[[np.random.Generator, int], dict[str, np.ndarray]]
Loss = Callable[[nn.Module, Batch], Tensor]


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    rate: float
    weight_decay: float
    optimiser: str = "muon"  # or the papers' "sgd", whose rate is constant
    seed: int = 0

    def rate_share(self, step: int) -> float:
        return 1.0 if self.optimiser == "sgd" else min((step + 1) / 100, 1, (1 - step / self.steps) / 0.7)


class _Batches(Dataset[Batch]):
    """Each step's batch follows from its number alone, so a resumed run sees the same data."""

    def __init__(self, sample: Sampler, schedule: Schedule) -> None:
        self._sample, self._schedule = sample, schedule

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self._schedule.seed, rank(), step])
        samples = [self._sample(rng, step) for _ in range(self._schedule.batch)]
        return {key: torch.from_numpy(np.stack([sample[key] for sample in samples])) for key in samples[0]}


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def training_device() -> torch.device:
    return torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device) -> torch.autocast:
    native = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


@contextmanager
def denormals_flushed() -> Iterator[None]:
    """They slow a CPU's training down, but the setting is the whole thread's and must not outlast it."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@contextmanager
def process_group() -> Iterator[None]:
    """Join the other processes, when started by torchrun."""
    if "WORLD_SIZE" not in os.environ:
        yield
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(training_device())
    distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo", timeout=timedelta(hours=4))
    try:
        yield
    finally:
        distributed.destroy_process_group()


@contextmanager
def first_process_first() -> Iterator[None]:
    """One process on each machine prepares the files, which the others then find."""
    leads = int(os.environ.get("LOCAL_RANK", 0)) == 0
    if distributed.is_initialized() and not leads:
        distributed.barrier()
    yield
    if distributed.is_initialized() and leads:
        distributed.barrier()


def read_checkpoint(path: Path) -> dict[str, Any] | None:
    """The first process reads for all: the others may be on machines without the file."""
    states: list[Any] = [None]
    if rank() == 0 and path.exists():
        try:
            states = [torch.load(path, map_location="cpu", weights_only=True)]
        except Exception as error:
            raise OcclusionError(f"{path} is not a readable checkpoint ({type(error).__name__})") from error
    if distributed.is_initialized():
        distributed.broadcast_object_list(states)
    if states[0] is not None and (not isinstance(states[0], dict) or states[0].get("format") != CHECKPOINT_FORMAT):
        raise OcclusionError(f"{path} is from another program, or a newer release: choose another --out")
    return states[0]


def fit(network: nn.Module, sample: Sampler, loss: Loss, schedule: Schedule, checkpoint: Path, task: str) -> None:
    """Train `network` in place. `task` says on what, so that only the same run resumes the checkpoint."""
    device, run = training_device(), {"task": task, **asdict(schedule)}
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = make_optimiser(network, schedule.optimiser, schedule.weight_decay)
    start = 0
    if state := read_checkpoint(checkpoint):
        if state["run"] != run:
            raise OcclusionError(
                f"{checkpoint} is from a run with other settings ({state['run']}): choose another --out"
            )
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        start = state["step"]
    model = nn.parallel.DistributedDataParallel(network) if distributed.is_initialized() else network

    workers = min(8, (os.cpu_count() or 1) - 1) if device.type == "cuda" else 0
    batches = DataLoader(_Batches(sample, schedule), None, sampler=range(start, schedule.steps), num_workers=workers)
    progress = tqdm(batches, "Training", schedule.steps, initial=start, disable=rank() > 0, mininterval=2)
    saved, mean_loss = time.monotonic(), 0.0
    for step, batch in enumerate(progress, start):
        torch.manual_seed(hash((schedule.seed, rank(), step)))
        with mixed_precision(device):
            value = loss(model, {key: tensor.to(device) for key, tensor in batch.items()})
        if not value.isfinite():
            raise OcclusionError(f"the loss is {value.item()} at step {step}: lower --rate")
        value.backward()
        for group in optimiser.param_groups:
            group["lr"] = schedule.rate * schedule.rate_share(step)
        optimiser.step()
        optimiser.zero_grad()
        mean_loss += (value.item() - mean_loss) / min(step - start + 1, 300)
        progress.set_postfix(loss=f"{mean_loss:.4f}", refresh=False)
        if rank() == 0 and (step + 1 == schedule.steps or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS):
            state = {"format": CHECKPOINT_FORMAT, "run": run, "step": step + 1}
            with atomic(checkpoint) as scratch:
                torch.save({**state, "network": network.state_dict(), "optimiser": optimiser.state_dict()}, scratch)
            saved = time.monotonic()
    network.cpu().eval()
