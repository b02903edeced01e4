"""Writes the seed inputs of each fuzz target: seeds.py FOLDER."""

import collections
import io
import json
import pickle
import struct
import sys
import types
import zipfile
from pathlib import Path


def stand_in(module: str, name: str) -> type:
    """A class that pickles under one of PyTorch's names."""
    made = type(name, (), {"__module__": module})
    setattr(sys.modules.setdefault(module, types.ModuleType(module)), name, made)
    return made


STORAGE = stand_in("torch", "FloatStorage")
REBUILD = stand_in("torch._utils", "_rebuild_tensor_v2")
VALUES = struct.pack("<6f", *range(6))


class Tensor:
    def __init__(self, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> None:
        self.view = (offset, shape, strides)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return REBUILD, (VALUES, *self.view, False, collections.OrderedDict())


class StatePickler(pickle.Pickler):
    def persistent_id(self, obj: object) -> object:
        return ("storage", STORAGE, "0", "cpu", 6, None) if obj is VALUES else None


def state_dict(protocol: int) -> bytes:
    state = collections.OrderedDict(a=Tensor(0, (2, 3), (3, 1)), b=Tensor(1, (2,), (4,)), c=Tensor(5, (), ()))
    buffer = io.BytesIO()
    StatePickler(buffer, protocol).dump(state)
    return buffer.getvalue()


def legacy_file(protocol: int) -> bytes:
    facts: list[object] = [0x1950A86A20F9469CFC6C, 1001, {}]
    head = b"".join(pickle.dumps(value, protocol) for value in facts)
    return head + state_dict(protocol) + pickle.dumps(["0"], protocol) + struct.pack("<q", 6) + VALUES


def zip_file() -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("a/data.pkl", state_dict(2))
        archive.writestr("a/data/0", VALUES)
    return buffer.getvalue()


def safetensors_files() -> list[bytes]:
    header = json.dumps(
        {
            "__metadata__": {"format": "pt"},
            "a": {"dtype": "F32", "shape": [2, 2], "data_offsets": [0, 16]},
            "b": {"dtype": "I64", "shape": [], "data_offsets": [16, 24]},
            "c": {"dtype": "BF16", "shape": [0, 4611686018427387], "data_offsets": [24, 24]},
        }
    ).encode()
    return [struct.pack("<q", len(header)) + header + VALUES, header + b"\n" + VALUES]


SEEDS = {
    "csv": [
        b'text,label\r\n"a, ""b""\nc",x\r\nd,1.0\r\n',
        b'\xef\xbb\xbfsep=;\nid;Label;Text;\n1; x ;"a"\n;;\n',
        'text\tlabel\n" a\tx\n\U0001f600 "\ty\n'.encode("utf-16"),
        b'{"sentence": "a b", "more": [1, {"c": null}]}\n',
    ],
    "conll": [
        b"-DOCSTART- -X- O O\n\nA NNP I-NP I-PER\nB NNP B-NP B-PER\n\n# # O O\n",
        b"token\ttag\n#a\tB-x\nb c\tI-x\n\t\nd\tO\n",
        b'"word";"ner"\n"""";"O"\n;\n"a";"B-x"\n',
        b"# text = ab\n1-2\tab\t_\t_\t_\t_\t_\t_\t_\t_\n1\ta\t_\tX\t_\t_\t0\t_\t_\t_\n",
        b'{"tokens": ["a"]}\n{"sentence": "It isn\'t a.b@c.de"}\n',
    ],
    "targets": [
        b"text;label\na;-1,5\nb;1e3\n",
        b"text;label\na;['x', \"y z\"]\nb;[ 2 15]\nc;x,y\n",
        '{"text": "Zoë 北京", "label": [[0, 3, "A"], {"start": 4, "end": 5, "text": "北", "labels": ["B"]}]}'.encode(),
        b'{"data": {"text": "a"}, "annotations": [{"result": [{"type": "labels", "value": [0, 1, "A"]}]}]}',
        b'{"text": ["a", "b"], "label": ["O", 1]}',
    ],
    "trees": [b"(3 (2 Good) (4 (1 very) (0 bad)))\n\n(2 a)\n", b'{"sentence": "a b"}\n'],
    "pickle": [legacy_file(2), legacy_file(4), zip_file()],
    "safetensors": safetensors_files(),
}

for target, inputs in SEEDS.items():
    folder = Path(sys.argv[1]) / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (folder / f"seed-{number}").write_bytes(content)
