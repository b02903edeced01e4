"""The engine's callbacks into the running script."""

import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.utils.hooks import RemovableHandle

from ._calls import RecentCalls
from ._compiling import uncompiled
from ._core import Span
from ._join import notify_joined_ranks
from ._source import frames_from, script_line

_MAX_WATCHED_STEPS = 3
"""The hook that finds a bypass slows every module call, and may never fire: a gradient needs no module call."""


class Script:
    """Holds the wrapper and its calls weakly, since Python cannot collect a cycle that goes through C++."""

    def __init__(self, wrapper: Any, calls: RecentCalls, module_ids: set[int]) -> None:
        self._wrapper = weakref.proxy(wrapper)
        self._calls = weakref.proxy(calls)
        self._module_ids = module_ids
        self._bypass = Span()
        self._bypass_watch: RemovableHandle | None = None
        self._watched_steps = 0
        self.thread = threading.get_ident()
        """The thread that calls the model. On a GPU, the backward pass runs on another."""
        self.open_forwards = 0

    def where(self) -> Span:
        return script_line(sys._current_frames().get(self.thread))

    def recent_calls(self) -> list[Callable[[], torch.Tensor | None]]:
        return list(self._calls.calls)

    def before_reduction(self) -> None:
        notify_joined_ranks(self._wrapper, in_forward=False)

    def after_reduction(self) -> None:
        self._calls.calls.clear()
        if self._bypass_watch is not None:
            self._watched_steps += 1
            if self._watched_steps == _MAX_WATCHED_STEPS:
                self.stop()

    def find_bypass(self) -> Span:
        if self._bypass_watch is None:
            # A hook on the model itself would be copied and pickled with it.
            self._bypass_watch = torch.nn.modules.module.register_module_forward_pre_hook(self._note_call)
        return self._bypass

    @uncompiled
    def _note_call(self, module: torch.nn.Module, _: object) -> None:
        if id(module) not in self._module_ids or self.open_forwards > 0 or not torch.is_grad_enabled():
            return
        inside = [frame for frame in frames_from(sys._getframe()) if id(frame.f_locals.get("self")) in self._module_ids]
        self._bypass = script_line(inside[-1].f_back if inside else sys._getframe())
        self.stop()

    def stop(self) -> None:
        if self._bypass_watch is not None:
            self._bypass_watch.remove()
