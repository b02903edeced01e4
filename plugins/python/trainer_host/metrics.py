"""Merges a model's metrics over the ranks, without any support from the model's code.

A metric object whose state proves to be sums and lists is merged by adding those. For any other, the calls are recorded
and replayed. The model's other attributes count as sums and lists if `get_metrics(reset=True)` resets them.
"""

import functools
import pickle
import sys
from collections.abc import Callable, Iterator
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import nn

from . import pickling
from .accumulation import Change, apply_change, change_of, copy_state, is_close
from .data import map_tensors

Call = tuple[tuple[Any, ...], dict[str, Any]]

_TESTED_CALLS = 8
_ROUNDING = 1e-5
_MODULE_INTERNALS = frozenset(vars(nn.Module())) | {"_flat_weights", "_flat_weight_refs"}
_recorders: "WeakValueDictionary[int, _Recorder]" = WeakValueDictionary()


@functools.cache
def _intercept_calls(metric_class: type) -> None:
    original = metric_class.__call__

    @functools.wraps(original)
    def call(metric: object, *args: Any, **kwargs: Any) -> Any:
        recorder = _recorders.get(id(metric))
        if recorder is not None and type(metric) is metric_class:
            recorder.note((args, kwargs))
        return original(metric, *args, **kwargs)

    metric_class.__call__ = call  # type: ignore[method-assign]


class _Recorder:
    """Makes one AllenNLP `Metric` mergeable, by adding its states or by replaying its calls."""

    def __init__(self, metric: Callable[..., Any]) -> None:
        self.metric = metric
        self._initial = copy_state(vars(metric))
        self._calls: list[Call] = []
        self._sample: list[Call] = []
        self._is_additive: bool | None = None
        self._is_replaying = False
        _recorders[id(metric)] = self
        metric_class: type = type(metric)
        _intercept_calls(metric_class)

    def note(self, call: Call) -> None:
        if self._is_additive or self._is_replaying:
            return
        self._calls.append(map_tensors(lambda tensor: tensor.detach().clone(), call))
        if self._is_additive is None:
            self._sample.append(self._calls[-1])

    def snapshot(self) -> Any:
        return copy_state(vars(self.metric))

    def restore(self, state: dict[str, Any]) -> None:
        vars(self.metric).clear()
        vars(self.metric).update(state)

    def clear(self) -> None:
        self.restore(copy_state(self._initial))
        self._calls = []

    def _replay(self, calls: list[Call]) -> None:
        with torch.no_grad():
            for args, kwargs in map_tensors(torch.clone, calls):
                self.metric(*args, **kwargs)

    def _state_after(self, calls: list[Call]) -> Any:
        self.restore(copy_state(self._initial))
        self._replay(calls)
        return self.snapshot()

    def check_additivity(self) -> None:
        """Decides whether the states of two halves of the first calls add up to the state after all of them."""
        if self._is_additive is not None or len(self._sample) < _TESTED_CALLS:
            return
        calls, live = self._sample[:_TESTED_CALLS], dict(vars(self.metric))
        self._is_replaying = True
        try:
            second = change_of(self._state_after(calls[_TESTED_CALLS // 2 :]), self._initial)
            added = apply_change(self._state_after(calls[: _TESTED_CALLS // 2]), second)
            self._is_additive = is_close(added, self._state_after(calls), _ROUNDING)
        except (RuntimeError, TypeError, ValueError):  # The two states have incompatible shapes or types.
            self._is_additive = False
        finally:
            self._is_replaying = False
            self.restore(live)
        self._sample = []
        if self._is_additive:
            self._calls = []

    def state(self) -> tuple[str, Any]:
        if self._calls:
            try:
                pickling.loads(text := pickling.dumps(self._calls))
                return "calls", text
            except (AttributeError, TypeError, pickle.PickleError):
                if self._is_additive is False:
                    raise
        return "change", change_of(vars(self.metric), self._initial)

    def merge(self, kind: str, content: Any) -> None:
        if kind == "calls":
            self._replay(pickling.loads(content))
        elif content[2]:
            apply_change(vars(self.metric), content)
            if self._is_additive is None:  # Another rank, or the run before a resume, has found it additive.
                self._is_additive, self._calls, self._sample = True, [], []


def _attributes_of(module: nn.Module) -> dict[str, Any]:
    return {key: value for key, value in vars(module).items() if key not in _MODULE_INTERNALS}


def _metric_objects(value: object, path: str) -> Iterator[tuple[str, Any]]:
    base = getattr(sys.modules.get("allennlp.training.metrics.metric"), "Metric", ())
    if isinstance(value, base) and not isinstance(value, nn.Module):
        yield path, value
    elif isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if not isinstance(item, str | int | float):
                yield from _metric_objects(item, f"{path}/{key}")


class Metrics:
    def __init__(self, model: nn.Module) -> None:
        self._model = model
        self._modules = dict(model.named_modules())
        found = [
            entry for name, part in self._modules.items() for entry in _metric_objects(_attributes_of(part), f"{name}:")
        ]
        first_paths = {id(metric): (path, metric) for path, metric in reversed(found)}
        self._recorders = {path: _Recorder(metric) for path, metric in first_paths.values()}
        self._opaque = set(first_paths)
        self._initial = {slot: copy_state(value, self._opaque) for slot, value in self._slots().items()}
        self._is_counter: dict[tuple[str, str], bool] = {}
        self._means: dict[str, list[Any]] = {}
        self._has_data = False

    def _slots(self) -> dict[tuple[str, str], Any]:
        """Each module's attributes, by module name and attribute name."""
        return {
            (name, key): value for name, part in self._modules.items() for key, value in _attributes_of(part).items()
        }

    def _put(self, slot: tuple[str, str], value: Any) -> None:
        self._modules[slot[0]].__dict__[slot[1]] = value

    def _changed_slots(self) -> dict[tuple[str, str], Any]:
        return {slot: value for slot, value in self._slots().items() if not is_close(value, self._initial.get(slot))}

    def observe(self, values: dict[str, Any], weight: float) -> None:
        """Called after each forward pass. `values` are means over the batch."""
        self._has_data = True
        for name, value in values.items():
            total = self._means.setdefault(name, [0.0, 0.0])
            total[0] += weight * (value.detach().double() if isinstance(value, torch.Tensor) else value)
            total[1] += weight
        for recorder in self._recorders.values():
            recorder.check_additivity()

    def scores(self) -> dict[str, float]:
        """The end-of-epoch scores. Keeps the state, and records which attributes `get_metrics` would reset."""
        scores = {name: float(total / weight) for name, (total, weight) in self._means.items() if weight}
        if not self._has_data or not hasattr(self._model, "get_metrics"):
            return scores
        changed = {slot: copy_state(value, self._opaque) for slot, value in self._changed_slots().items()}
        snapshots = [(recorder, recorder.snapshot()) for recorder in self._recorders.values()]
        reported = dict(self._model.get_metrics(reset=True))  # type: ignore[operator]
        for recorder, snapshot in snapshots:
            recorder.restore(snapshot)
        now = self._slots()
        for slot, value in changed.items():
            if not is_close(now.get(slot), value):
                self._is_counter[slot] = True
                self._put(slot, value)
            self._is_counter.setdefault(slot, False)
        return scores | {name: float(value) for name, value in reported.items() if hasattr(value, "__float__")}

    def _counters(self) -> dict[tuple[str, str], Any]:
        """The attributes that `get_metrics` resets, and that differ from their initial values."""
        changed = self._changed_slots() if hasattr(self._model, "get_metrics") else {}
        if self._has_data and not changed.keys() <= self._is_counter.keys():
            self.scores()
            changed = self._changed_slots()
        return {slot: value for slot, value in changed.items() if self._is_counter.get(slot)}

    def clear(self) -> None:
        for slot in self._counters():
            self._put(slot, copy_state(self._initial.get(slot), self._opaque))
        for recorder in self._recorders.values():
            recorder.clear()
        self._means, self._has_data = {}, False

    def state(self) -> str | None:
        if not self._has_data:
            return None
        counters = {slot: change_of(value, self._initial.get(slot)) for slot, value in self._counters().items()}
        objects = {path: recorder.state() for path, recorder in self._recorders.items()}
        return pickling.dumps((counters, objects, self._means))

    def merge(self, state: str | None) -> None:
        if state is None:
            return
        counters: dict[tuple[str, str], Change]
        counters, objects, means = pickling.loads(state)
        slots = self._slots()
        for slot, change in counters.items():
            self._is_counter[slot] = True
            self._put(slot, apply_change(slots.get(slot), change))
        for path, content in objects.items():
            self._recorders[path].merge(*content)
        for name, part in means.items():
            self._means[name] = [own + other for own, other in zip(self._means.get(name, [0, 0]), part, strict=True)]
        self._has_data = True

    def other_numbers(self) -> dict[tuple[str, str], Any]:
        """The numeric attributes that the model has changed, and that are not metric state."""
        counters = self._counters()
        changed = self._changed_slots().items()
        return {slot: value for slot, value in changed if slot not in counters and isinstance(value, int | float)}

    def restore_numbers(self, numbers: dict[tuple[str, str], Any]) -> None:
        for slot in self.other_numbers().keys() & self._initial.keys():
            self._put(slot, self._initial[slot])
        for slot, value in numbers.items():
            self._put(slot, value)
