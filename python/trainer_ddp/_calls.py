"""A model's recent calls, kept so that they can run again when a gradient is not finite."""

import dataclasses
import math
from collections import deque
from collections.abc import Callable
from typing import Any

import torch
from torch.nn.parallel.distributed import _find_tensors
from torch.utils._pytree import tree_map_only

_MAX_CALLS = 16
_MAX_BYTES = 64 << 20


def tensors_in(value: object) -> list[torch.Tensor]:
    return list(_find_tensors(value))


def _without_graph(tensor: torch.Tensor) -> torch.Tensor:
    if not tensor.requires_grad:
        return tensor
    leaf = tensor.data  # The trace would attribute a `detach` here to the script.
    leaf.requires_grad = True
    return leaf


def _surrogate_loss(output: object) -> torch.Tensor | None:
    """The sum of the scalar outputs, or else of the outputs' means. Minus infinity is a mask, and counts as zero."""
    tensors = [tensor for tensor in tensors_in(output) if tensor.requires_grad and tensor.is_floating_point()]
    terms = [tensor.float().sum() for tensor in tensors if tensor.numel() == 1] or [
        tensor.float().nan_to_num(math.nan, math.inf, 0).mean() for tensor in tensors if tensor.numel() > 0
    ]
    return torch.stack(terms).sum() if terms else None


@dataclasses.dataclass
class _Call:
    function: Callable[..., Any]
    arguments: tuple[tuple[Any, ...], dict[str, Any]]
    size: int
    device: torch.device
    autocast: torch.dtype | None
    random_states: tuple[torch.Tensor, torch.Tensor | None]

    def __call__(self) -> torch.Tensor | None:
        on_host, on_device = self.random_states
        torch.set_rng_state(on_host)
        if on_device is not None:
            torch.get_device_module(self.device).set_rng_state(on_device, self.device)
        inputs, kwargs = self.arguments
        with torch.autocast(self.device.type, self.autocast, enabled=self.autocast is not None):
            return _surrogate_loss(self.function(*inputs, **kwargs))


class RecentCalls:
    """The last call, and as many earlier ones as fit the limits on count and input size."""

    def __init__(self) -> None:
        self.calls: deque[_Call] = deque(maxlen=_MAX_CALLS)

    def record(self, module: torch.nn.Module, device: torch.device, inputs: Any, kwargs: Any) -> None:
        arguments = tree_map_only(torch.Tensor, _without_graph, (inputs, kwargs))
        on_device = None if device.type == "cpu" else torch.get_device_module(device).get_rng_state(device)
        call = _Call(
            vars(module).get("forward", module),  # Lightning patches `forward` for the duration of one call.
            arguments,
            sum(tensor.numel() * tensor.element_size() for tensor in tensors_in(arguments)),
            device,
            torch.get_autocast_dtype(device.type) if torch.is_autocast_enabled(device.type) else None,
            (torch.get_rng_state(), on_device),
        )
        self.calls.append(call)
        while len(self.calls) > 1 and sum(call.size for call in self.calls) > _MAX_BYTES:
            self.calls.popleft()
