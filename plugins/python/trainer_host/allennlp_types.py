"""The types that AllenNLP and the included packages register, with their signatures."""

import inspect
import re
import typing
from collections.abc import Iterator
from typing import Any

from . import packages
from .allennlp_imports import import_all
from .signatures import ANY, Shape, Signatures

_SUPPLIED = ("vocab", "serialization_dir", "ddp_accelerator", "instances")


def _kind_of(base: type) -> str:
    """`Seq2SeqEncoder` gives "seq2seq encoder"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", base.__name__).lower()


def _dotted_types(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(name := value.get("type"), str) and "." in name:
        yield name
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _dotted_types(item)


class _Catalog(Signatures):
    """Follows the annotations that AllenNLP's `from_params` follows."""

    def __init__(self, dotted: dict[str, type]) -> None:
        from allennlp.common import FromParams, Lazy, Registrable

        self._automatic = FromParams.from_params.__func__
        self._lazy, self._registrable = Lazy, Registrable
        self._dotted = dotted
        self._names: dict[type, str] = {}
        self.kinds: dict[str, Any] = {}
        self.blocks: dict[str, Any] = {}

    def _reads_params_itself(self, owner: Any) -> bool:
        return getattr(getattr(owner, "from_params", None), "__func__", self._automatic) is not self._automatic

    def _block(self, owner: type, method: str | None = None) -> dict[str, Any]:
        if self._reads_params_itself(owner):
            return {"doc": f"`{owner.__name__}`, which reads its own keys.", "options": [], "open": True}
        return self.block_of(owner, method, _SUPPLIED)

    def add_kind(self, base: Any) -> str:
        if base in self._names:
            return self._names[base]
        kind = _kind_of(base) if _kind_of(base) not in self._names.values() else f"{base.__module__}.{base.__name__}"
        self._names[base] = kind
        types = dict(self._registrable._registry.get(base, {}))
        types |= {name: (found, None) for name, found in self._dotted.items() if issubclass(found, base)}
        blocks = {name: self._block(*entry) for name, entry in types.items() if isinstance(entry[0], type)}
        self.kinds[kind] = {"default": base.default_implementation or "", "types": blocks}
        return kind

    def shape_of(self, annotation: Any) -> Shape:
        if typing.get_origin(annotation) is self._lazy:
            return {"is": "lazy", "of": [self.shape_of(typing.get_args(annotation)[0])]}
        if not isinstance(annotation, type) or not hasattr(annotation, "from_params"):
            return super().shape_of(annotation)
        if self._reads_params_itself(annotation):
            return ANY
        if self._registrable._registry.get(annotation) or self._registrable in annotation.__bases__:
            return {"is": "component", "name": self.add_kind(annotation)}
        name = f"{annotation.__module__}.{annotation.__qualname__}"
        if name not in self.blocks:
            self.blocks[name] = None  # It may contain itself.
            self.blocks[name] = self._block(annotation)
        return {"is": "block", "name": name}

    def shape_of_parameter(self, parameter: inspect.Parameter) -> Shape:
        shape = self.shape_of(parameter.annotation)
        # AllenNLP checks the items of a container only if it can build them all.
        return ANY if ANY in shape.get("of", []) else shape


def catalog(config: Any) -> dict[str, Any]:
    """`kinds` has the `Registrable` bases reachable from readers, vocabularies and models; `blocks`, other classes."""
    import_all()
    from allennlp.data import DatasetReader, Vocabulary
    from allennlp.models import Model

    names = [name for name in _dotted_types(config) if packages.is_included(name)]
    found = _Catalog({name: owner for name in names if isinstance(owner := packages.resolve(name), type)})
    for base in (DatasetReader, Model, Vocabulary):
        found.add_kind(base)
    return {"kinds": found.kinds, "blocks": found.blocks}
