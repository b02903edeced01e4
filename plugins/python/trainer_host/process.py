"""Keeps the process fork-safe, and seeds the generators of Python and NumPy from PyTorch's seed."""

import faulthandler
import random
import signal
from collections.abc import Iterator
from contextlib import contextmanager

import numpy
import torch

from .errors import RefusalError


@contextmanager
def before_fork() -> Iterator[None]:
    """For the user's code that runs before the ranks start. Neither OpenMP's threads nor CUDA survive a fork."""
    threads, had_cuda = torch.get_num_threads(), torch.cuda.is_initialized()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
    if torch.cuda.is_initialized() and not had_cuda:
        raise RefusalError(
            "device-unavailable",
            "Python code initialized CUDA during an import or while reading the data, before the ranks were forked",
            "keep that work on the CPU; trainer moves the model and each batch to the rank's GPU",
        )


def log_stacks() -> None:
    """Writes Python's stack to the rank's log when the rank crashes, or when the supervisor requests its stack."""
    faulthandler.enable(file=2, all_threads=False)
    faulthandler.register(signal.SIGUSR2, file=2, all_threads=False, chain=True)


def seed_from_torch() -> None:
    """Seeds `random` and NumPy from PyTorch's seed, which trainer sets for each batch."""
    seed = torch.initial_seed()
    random.seed(seed)
    numpy.random.seed(seed % 2**32)


@contextmanager
def fixed_randomness(seed: int = 0) -> Iterator[None]:
    """For work that must give the same result on each rank and in each run."""
    earlier = torch.get_rng_state()
    torch.default_generator.manual_seed(seed)
    seed_from_torch()
    try:
        yield
    finally:
        torch.set_rng_state(earlier)
