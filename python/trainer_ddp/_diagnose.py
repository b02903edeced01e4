"""Checks a model without a training run."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable
from typing import TypeVar

import torch
from torch.nn.parallel import DistributedDataParallel as TorchDistributedDataParallel

from . import _core
from ._findings import Finding
from ._model import ModelFacts, strings_of
from ._refusals import check_parameters

Model = TypeVar("Model", bound=torch.nn.Module)
Batch = TypeVar("Batch")


def diagnose(
    model: Model,
    loss_fn: Callable[[Model, Batch], torch.Tensor | None],
    batches: Iterable[Batch],
    *,
    allow: Iterable[str] = (),
    ignore: Iterable[str] = (),
    max_batches: int = 8,
) -> list[Finding]:
    """Runs forward and backward passes on this process alone, and returns the findings that training would report.

    The model's parameters, gradients, buffers and mode, and the random state, stay as they were. Nothing is printed.

    Args:
        loss_fn: Takes the model and a batch, and returns the loss, or `None` for a batch that has none.
        batches: Only the first `max_batches` are taken, so it may be a `DataLoader`.
        allow: Regular expressions for the names of parameters that may go without a gradient.
        ignore: The codes of findings to leave out.
    """
    module = model.module if isinstance(model, TorchDistributedDataParallel) else model
    facts = ModelFacts(module, allow)
    if not any(parameter.requires_grad for parameter in module.parameters()):
        raise ValueError("the model has no parameter that requires a gradient")
    check_parameters(facts.parameters())
    with torch.random.fork_rng(devices=[]):  # Iterating over a `DataLoader` draws a seed.
        chosen = list(itertools.islice(batches, max_batches))
    if not chosen:
        raise ValueError("`batches` is empty")

    def loss_of(batch: Batch) -> torch.Tensor | None:
        loss = loss_fn(module, batch)
        if loss is not None and not isinstance(loss, torch.Tensor):
            raise TypeError(f"`loss_fn` must return a tensor, but returned a `{type(loss).__name__}`")
        return loss

    def evaluate() -> None:
        with contextlib.suppress(Exception):  # A model may have no loss in evaluation, or need autograd for it.
            loss_fn(module, chosen[0])

    modes = [(part, part.training) for part in module.modules()]
    try:
        if not module.training:
            module.train()
        passes = [functools.partial(loss_of, batch) for batch in chosen]
        return _core.diagnose(facts, passes, evaluate, strings_of("ignore", ignore))
    finally:
        for part, mode in modes:
            part.training = mode
