"""Pickles metric state as text, for other ranks and for checkpoints.

Unpickling is restricted to data types, and to the classes of AllenNLP and the included packages.
"""

import base64
import io
import pickle
import sys
from typing import Any

import torch

from .packages import is_included

_DATA_TYPES = {
    "builtins": {"bool", "complex", "dict", "float", "frozenset", "int", "list", "range", "set", "slice", "str"},
    "collections": {"Counter", "OrderedDict", "defaultdict", "deque"},
    "nltk.tree.tree": {"Tree"},
    "numpy": {"dtype", "ndarray"},
    "numpy.core.multiarray": {"_reconstruct", "scalar"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "torch": {"Size"},
    __name__: {"_tensor_from"},
}


def _tensor_from(data: bytes, dtype: str, shape: list[int], on_gpu: bool) -> torch.Tensor:
    flat = torch.frombuffer(bytearray(data), dtype=torch.uint8) if data else torch.empty(0, dtype=torch.uint8)
    tensor = flat.view(getattr(torch, dtype)).view(shape)
    return tensor.cuda() if on_gpu and torch.cuda.is_initialized() else tensor


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return NotImplemented
        data = value.detach().cpu().flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8).numpy()
        return _tensor_from, (data.tobytes(), str(value.dtype).removeprefix("torch."), [*value.shape], value.is_cuda)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = getattr(sys.modules.get(module), name, None)
        if found is not None and name in _DATA_TYPES.get(module, ()):
            return found
        if isinstance(found, type) and (is_included(found.__module__) or found.__module__.startswith("allennlp")):
            return found
        raise pickle.UnpicklingError(f"`{module}.{name}` is neither data nor a class of an included package")


def dumps(value: object) -> str:
    stream = io.BytesIO()
    _Pickler(stream, protocol=4).dump(value)
    return base64.b64encode(stream.getvalue()).decode()


def loads(text: str) -> Any:
    return _Unpickler(io.BytesIO(base64.b64decode(text))).load()
