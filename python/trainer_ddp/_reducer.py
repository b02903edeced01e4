"""The lifecycle of a wrapper's engine: lazy start, optimizer hooks, and shutdown at exit."""

import atexit
import dataclasses
import functools
import os
import sys
import threading
import weakref
from typing import Any, NoReturn

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from . import _coordinators, _core
from ._calls import RecentCalls, tensors_in
from ._compiling import uncompiled
from ._model import ModelFacts
from ._refusals import refuse
from ._script import Script


@dataclasses.dataclass(frozen=True)
class Settings:
    """What the engine takes from the constructor's arguments. It is pickled with the wrapper."""

    init_sync: bool
    init_sync_buffers: bool
    bucket_cap_mb: float
    bucket_cap_mb_list: tuple[float, ...]
    gradient_as_bucket_view: bool
    batched_grad_copy: bool
    skip_unused: bool
    strict: bool
    allow: tuple[str, ...]
    ignore: tuple[str, ...]
    average_buffers: bool
    stall_timeout: float


class Reducer:
    """Replaces PyTorch's Reducer in the wrapper, and implements the Reducer methods that frameworks call."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._calls = RecentCalls()
        self.started: _core.DataParallel | None = None

    def engine(self, wrapper: Any) -> _core.DataParallel:
        """The first call is a collective."""
        if self.started is not None:
            return self.started
        model = ModelFacts(wrapper.module, self._settings.allow, wrapper.parameters_to_ignore)
        self._model = model
        self._script = Script(wrapper, self._calls, set(model.module_names))
        coordinator = _coordinators.coordinator_of(wrapper.process_group, wrapper.device)
        self.started = engine = _core.DataParallel(model, coordinator, self._settings, self._script)
        for other in _running:
            if other.started is not None and other._model.parameter_ids & model.parameter_ids:
                other.started.share_parameters()
                engine.share_parameters()
        for hook, state in getattr(wrapper, "_comm_hooks", ()):
            engine.set_communication_hook(state, hook)
        ModelFacts.wrapped.add(model)
        _running.add(self)
        self._close = weakref.finalize(self, _close, engine, self._script, os.getpid())
        self._close.atexit = False  # type: ignore[misc]  # `_at_exit` calls it after it has set `_failure`.
        _install_process_hooks()
        return engine

    @uncompiled
    def begin_forward(self, wrapper: Any, inputs: Any, kwargs: Any) -> _core.DataParallel | None:
        # A copy, such as one for evaluation on one rank, starts its engine only when it is trained.
        if _core.is_replaying() or (self.started is None and not torch.is_grad_enabled()):
            return None
        engine = self.engine(wrapper)
        self._script.thread = threading.get_ident()
        if torch.is_grad_enabled():
            self._calls.record(wrapper.module, wrapper.device, inputs, kwargs)
        engine.begin_forward(tensors_in((inputs, kwargs)), wrapper.module.training)
        self._script.open_forwards += 1
        return engine

    @uncompiled
    def end_forward(self, wrapper: Any, engine: _core.DataParallel | None, output: object) -> None:
        if engine is not None:
            self._script.open_forwards -= 1
            engine.end_forward(tensors_in(output), wrapper.require_backward_grad_sync, wrapper.broadcast_buffers)

    def prepare_for_forward(self) -> None:
        """There is nothing to prepare."""

    def prepare_for_backward(self, _outputs: object) -> None:
        if self.started is not None:
            self.started.expect_backward()

    def _rebuild_buckets(self) -> bool:
        return False

    def _remove_autograd_hooks(self) -> None:
        if self.started is not None:
            self.started = None
            self._close()

    def __getattr__(self, name: str) -> NoReturn:
        if not name.startswith("__") and hasattr(torch.distributed.Reducer, name):
            refuse(f"`reducer.{name}`")
        raise AttributeError(name)


_running: "weakref.WeakSet[Reducer]" = weakref.WeakSet()
_failure: str | None = None


def _close(engine: _core.DataParallel, script: Script, process: int) -> None:
    script.stop()
    if os.getpid() == process and engine.close(_failure):  # A forked `DataLoader` worker has a copy.
        _core.fail_at_exit()


@uncompiled
def _note_update(optimizer: torch.optim.Optimizer, *_: object) -> None:
    tensors = [tensor for group in optimizer.param_groups for tensor in group["params"]]
    for reducer in list(_running):
        if reducer.started is not None:
            reducer.started.note_update(tensors)


def _at_exit(process: int) -> None:
    global _failure
    if os.getpid() != process:
        return
    exception = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
    if exception is not None:
        _failure = str(exception).encode(errors="replace").decode()
    for reducer in list(_running):
        reducer._close()
    _coordinators.leave_all(has_failed=exception is not None)


@functools.cache
def _install_process_hooks() -> None:
    register_optimizer_step_post_hook(_note_update)
    atexit.register(_at_exit, os.getpid())
