"""Runs a module for trainer."""

import math
import sys
from collections.abc import Mapping
from types import FrameType
from typing import Any

import numpy
import torch
from torch import nn

from . import pickling
from .bridge import Exported
from .data import Batch, map_tensors
from .errors import RefusalError, span_of
from .metrics import Metrics
from .process import seed_from_torch
from .structure import HIDDEN_FILES, Location, Structure, is_library


def as_json(value: Any) -> Any:
    if isinstance(value, torch.Tensor | numpy.ndarray | numpy.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _is_persistent(part: nn.Module, name: str) -> bool:
    return name not in part._non_persistent_buffers_set


class Model(Exported):
    def __init__(self, module: nn.Module) -> None:
        for name, parameter in module.named_parameters():
            if nn.parameter.is_lazy(parameter):
                raise RefusalError(
                    "unregistered-state",
                    f"the parameter `{name}` is lazy, and has no shape yet",
                    "give its layer the input's size, or run one forward pass at the end of the constructor",
                )
        self.module = module.train()  # `from_pretrained` gives evaluation mode.
        self.metrics = Metrics(module)
        self._structure = Structure(module)
        self._module_names = {id(part): name for name, part in module.named_modules()}
        self._mirrored: list[int] = []
        self._output: Mapping[str, Any] = {}

    def tensors(self) -> list[dict[str, Any]] | None:
        """The parameters and persistent buffers, or `None` if they are the same tensors as at the last call."""
        found = [
            (prefix, part, name, tensor, kind)
            for prefix, part in self.module.named_modules(remove_duplicate=False)
            for kind, members in (("parameter", part._parameters), ("buffer", part._buffers))
            for name, tensor in members.items()
            if tensor is not None and _is_persistent(part, name)
        ]
        addresses = [entry[3]._cdata for entry in found]
        if addresses == self._mirrored:
            return None
        self._mirrored = addresses
        return [
            {
                "module": prefix,
                "name": name,
                "tensor": tensor,
                "kind": kind,
                "pretrained": bool(prefix) and self._structure.is_from_library(f"{prefix}.{name}"),
                "grows": hasattr(part, "extend_vocab"),
            }
            for prefix, part, name, tensor, kind in found
        ]

    def after_move(self, device: str) -> None:
        """Called after trainer has moved `tensors()` to `device`. Moves the non-persistent buffers too."""
        for part in self.module.modules():
            for name, buffer in part._buffers.items():
                if buffer is not None and not _is_persistent(part, name):
                    part._buffers[name] = buffer.to(device)
            if isinstance(part, nn.RNNBase):
                part.flatten_parameters()

    def train(self, on: bool) -> None:
        self.module.train(on)

    def call_hook(self, hook: str, number: int) -> list[dict[str, Any]] | None:
        """Calls `begin_epoch` or `after_update`, if the module has it. Returns `tensors()` in that case."""
        if not callable(getattr(self.module, hook, None)):
            return None
        seed_from_torch()
        getattr(self.module, hook)(number)
        return self.tensors()

    def run(self, inputs: Any) -> dict[str, Any]:
        """The module's output, by name."""
        if isinstance(inputs, Mapping):
            output = self.module(**inputs)
        else:
            output = self.module(*inputs) if isinstance(inputs, tuple | list) else self.module(inputs)
        if isinstance(output, Mapping):
            return dict(output)
        if output is None or isinstance(output, torch.Tensor):
            is_loss = output is None or output.dim() == 0 or self.module.training
            return {"loss" if is_loss else "output": output}
        if isinstance(output, tuple) and hasattr(output, "_asdict"):
            return dict(output._asdict())
        raise TypeError(f"`forward` returns a {type(output).__name__}, but must return the loss or a dictionary")

    def take_weight_and_metrics(self, output: dict[str, Any], rows: int) -> tuple[float, dict[str, Any]]:
        return float(output.pop("weight", rows)), output.pop("metrics", {})

    def forward(self, batch: Batch) -> dict[str, Any]:
        seed_from_torch()
        self._output = {}
        if batch.inputs is None:
            return {"loss": None, "weight": "0", "outputs": {}, "tensors": None}
        output = self.run(map_tensors(torch.clone, batch.inputs))  # A diagnosis may need the batch again, as it was.
        loss = output.pop("loss", None)
        if loss is not None and not isinstance(loss, torch.Tensor):
            loss = torch.tensor(float(loss))
        weight, means = self.take_weight_and_metrics(output, len(batch.rows))
        self.metrics.observe(means, weight)
        if not torch.is_grad_enabled():
            self._output = output
        return {
            "loss": loss,
            "weight": repr(0 if loss is None else weight),
            "outputs": {name: value for name, value in output.items() if isinstance(value, torch.Tensor)},
            "tensors": self.tensors(),
        }

    def decode(self, batch: Batch) -> list[Any]:
        """After `forward`: splits the outputs that have one item per row into one dictionary per row."""
        count = len(batch.rows)
        columns = {
            name: as_json(value)
            for name, value in self._output.items()
            if (isinstance(value, list) or getattr(value, "ndim", 0) > 0) and len(value) == count
        }
        if not columns:
            raise RefusalError(
                "unsupported",
                "the model's output has nothing to predict",
                "return a dictionary that has, besides `loss`, tensors or lists with one item per row",
            )
        return [{name: column[row] for name, column in columns.items()} for row in range(count)]

    def scores(self) -> dict[str, str]:
        return {str(name): repr(value) for name, value in self.metrics.scores().items()}  # JSON has no infinity.

    def metric_state(self) -> str | None:
        return self.metrics.state()

    def merge_metrics(self, state: str | None) -> None:
        self.metrics.merge(state)

    def clear_metrics(self) -> None:
        self.metrics.clear()

    def attributes(self) -> str:
        return pickling.dumps(self.metrics.other_numbers())

    def restore_attributes(self, attributes: str) -> None:
        self.metrics.restore_numbers(pickling.loads(attributes))

    def definition_of(self, name: str) -> list[Any]:
        return span_of(self._structure.definition_of(name))

    def find_attribute(self, address: int) -> tuple[str, list[Any]] | None:
        found = self._structure.find_attribute(self.module, lambda tensor: tensor._cdata == address)
        return (found[0], span_of(found[1])) if found else None

    def call_site(self) -> tuple[list[Any], str]:
        """The innermost running line, preferably in the user's own code, and the innermost running submodule."""
        frames, module = [], None
        frame: FrameType | None = sys._getframe()
        while frame is not None:
            if module is None and frame.f_code.co_name == "_call_impl":
                module = self._module_names.get(id(frame.f_locals.get("self")))
            elif not frame.f_code.co_filename.startswith(HIDDEN_FILES):
                frames.append(frame)
            frame = frame.f_back
        own = [frame for frame in frames if not is_library(frame.f_code.co_filename)] or frames
        return span_of(Location(own[0].f_code.co_filename, own[0].f_lineno) if own else None), module or ""
