"""Choosing the device, and running out of its memory."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from storage.errors import HyperbundleError, InputError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"  # torchrun: one GPU for each process
    device = torch.device(name)
    if device.type == "cuda":
        if device.index >= torch.cuda.device_count():
            raise InputError(f"the device is set to {name}, but torch finds no such GPU")
        torch.cuda.set_device(device)
    return device


@contextmanager
def explaining_memory(device: torch.device) -> Iterator[None]:
    """The same fit would run out of memory again, so this is an error that is not retried."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise HyperbundleError(
            f"{device} ran out of memory: raise `steps`, lower `negatives` or `dimension`, "
            f"or set HYPERBUNDLE_DEVICE=cpu ({str(error).split('. GPU')[0]})"
        ) from None
