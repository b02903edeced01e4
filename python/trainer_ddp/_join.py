"""Support for PyTorch's `Join`. One iteration is a gradient reduction here, where PyTorch counts forward passes."""

import weakref
from typing import Any

from torch.distributed.algorithms.join import Join, JoinHook

_joinables: "weakref.WeakSet[Any]" = weakref.WeakSet()


def _leader_of(wrapper: Any) -> Any:
    """The first joinable of the wrapper's `Join`. It acts for all the wrapped models, since any may reduce next."""
    if not wrapper._join_config.is_first_joinable:
        for other in _joinables:
            config = other._join_config
            if config.enable and config.is_first_joinable and other.process_group is wrapper.process_group:
                return other
    return wrapper


def notify_joined_ranks(wrapper: Any, *, in_forward: bool) -> None:
    """Notifies before the reduction, or with `throw_on_early_termination` before `forward`, which may communicate."""
    config = wrapper._join_config
    if config.enable and config.throw_on_early_termination == in_forward:
        work = Join.notify_join_context(_leader_of(wrapper))
        if work is not None and wrapper.device.type == "cpu":
            work.wait()


class ShadowJoinHook(JoinHook):
    def __init__(self, wrapper: Any, divide_by_initial_world_size: bool) -> None:
        self._wrapper = wrapper
        self._engine = wrapper.reducer.engine(wrapper)
        self._engine.set_divides_by_all_ranks(divide_by_initial_world_size)
        _joinables.add(wrapper)

    def main_hook(self) -> None:
        if _leader_of(self._wrapper) is self._wrapper:
            self._engine.shadow_reduction()

    def post_hook(self, is_last_joiner: bool) -> None:
        self._wrapper._authoritative_rank = self._engine.finish_join(is_last_joiner)
