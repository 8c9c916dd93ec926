"""Data-parallel training under torchrun.

Rank 0 runs the command, and alone touches the database and the files. The other ranks follow: for
each fit they join a new process group, are sent the work, and take a share of every batch. A fit
that is killed or fails thus costs its group and nothing more.
"""

import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch._C._distributed_c10d import PrefixStore, Store, TCPStore  # `dist` hides their types

_TIMEOUT = timedelta(minutes=10)  # followers also wait this long while rank 0 validates
_JOIN_TIMEOUT = timedelta(minutes=2)
_POLL_SECONDS = 0.1

logger = logging.getLogger(__name__)


def size() -> int:
    """How many processes share the fit in progress."""
    return dist.get_world_size() if dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


@contextmanager
def lead(work: object, device: torch.device) -> Iterator[None]:
    """Call the followers, if there are any, to one fit."""
    if not dist.is_torchelastic_launched() or os.environ["WORLD_SIZE"] == "1":
        yield
        return
    store = _store()
    number = store.add("fits", 1)
    store.set(f"device{number}", device.type)
    with _group(store, number):
        share(work)
        yield


def follow(take_part: Callable[[Any, str], None]) -> None:
    """Join each fit, with its work and its kind of device, until the leader dismisses the team."""
    store, joined = _store(), 0
    while not store.check(["dismissed"]):
        latest = store.add("fits", 0)
        if latest == joined:
            time.sleep(_POLL_SECONDS)
            continue
        joined = latest
        try:
            with _group(store, latest) as device:
                take_part(share(None), device)
        except Exception as error:
            logger.warning("a shared fit ended early: %s", error)


def dismiss() -> None:
    _store().set("dismissed", "yes")


def share(value: Any) -> Any:
    """Rank 0's value, on every rank."""
    if size() == 1:
        return value
    box = [value]
    dist.broadcast_object_list(box, src=0, device=torch.device("cpu"))
    return box[0]


def average_gradients(weights: Sequence[Tensor]) -> None:
    if size() == 1:
        return
    for weight in weights:
        if weight.grad is None:
            weight.grad = torch.zeros_like(weight)
        dist.all_reduce(weight.grad.div_(size()))


def _store() -> Store:
    """The store that torchrun's agent hosts. It outlives any one process of ours."""
    address, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    start = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    return PrefixStore(f"hyperbundle/{start}", TCPStore(address, port, timeout=_JOIN_TIMEOUT))


@contextmanager
def _group(store: Store, number: int) -> Iterator[str]:
    device = store.get(f"device{number}").decode()
    dist.init_process_group(
        "cpu:gloo,cuda:nccl" if device == "cuda" else "gloo",
        store=PrefixStore(f"fit{number}", store),
        rank=int(os.environ["RANK"]),
        world_size=int(os.environ["WORLD_SIZE"]),
        timeout=_TIMEOUT,
    )
    try:
        yield device
    finally:
        dist.destroy_process_group()
