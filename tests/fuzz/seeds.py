"""Writes the seed inputs of each fuzz target: seeds.py FOLDER."""

import base64
import collections
import gzip
import io
import json
import pickle
import struct
import sys
import tarfile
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


def members(files: dict[str, object]) -> bytes:
    """Several files as one input, which `files_in` takes apart."""
    texts = {name: content if isinstance(content, str) else json.dumps(content) for name, content in files.items()}
    return "".join(f"{name}\n{text}\f" for name, text in texts.items()).encode()


TEXT = "Aé b[CLS] 北京, ab's 12  <s>\u0301"
SPECIAL = ["[UNK]", "[CLS]", "[SEP]", "<s>", "</s>", "<unk>"]
PIECES = [*SPECIAL, "a", "b", "ab", "##b", "Ġ", "▁a"]
IDS = {piece: number for number, piece in enumerate(PIECES)}
# A trie of 98 units, in which "A" leads to the replacement "a".
CHARACTER_MAP = struct.pack("<99I", 4 * 98, *({65: 0x141 | 32 << 10}.get(unit, 0) for unit in range(98))) + b"a\0"


def tokenizer_files() -> list[bytes]:
    def sequence(key: str, *steps: object) -> dict[str, object]:
        return {"type": "Sequence", key: [{"type": step} if isinstance(step, str) else step for step in steps]}

    def template(*items: str) -> list[object]:
        return [{"Sequence" if item in "AB" else "SpecialToken": {"id": item, "type_id": 0}} for item in items]

    wordpiece = {
        "model": {"type": "WordPiece", "vocab": IDS, "continuing_subword_prefix": "##"},
        "added_tokens": [{"id": 1, "content": "[CLS]", "special": True, "lstrip": True, "normalized": False}],
        "normalizer": sequence("normalizers", "BertNormalizer", "Strip", "NFKC", "StripAccents", "Lowercase"),
        "pre_tokenizer": sequence("pretokenizers", "BertPreTokenizer", "Digits", "Whitespace", "Punctuation"),
        "post_processor": {
            "type": "TemplateProcessing",
            "single": template("[CLS]", "A", "[SEP]"),
            "pair": template("[CLS]", "A", "[SEP]", "B", "[SEP]"),
            "special_tokens": {name: {"ids": [IDS[name]]} for name in ("[CLS]", "[SEP]")},
        },
    }
    split = {"type": "Split", "pattern": {"Regex": "b+"}, "behavior": "MergedWithNext", "invert": False}
    byte_pairs = {
        "model": {"type": "BPE", "vocab": IDS, "merges": [["a", "b"]], "unk_token": "<unk>", "fuse_unk": True},
        "normalizer": {"type": "Replace", "pattern": {"String": "  "}, "content": " "},
        "pre_tokenizer": sequence("pretokenizers", split, {"type": "ByteLevel", "add_prefix_space": True}),
        "post_processor": {"type": "RobertaProcessing"},
    }
    unigram = {
        "model": {"type": "Unigram", "vocab": [[piece, -1.5] for piece in PIECES], "unk_id": 5},
        "normalizer": {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(CHARACTER_MAP).decode()},
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first"},
    }
    settings = {"tokenizer_class": "BertTokenizer", "added_tokens_decoder": {"12": {"content": "12"}}}
    folders: list[dict[str, object]] = [
        *({"tokenizer.json": definition} for definition in (wordpiece, byte_pairs, unigram)),
        {"vocab.txt": "\n".join(PIECES), "tokenizer_config.json": settings},
        {"vocab.json": IDS, "merges.txt": "#version\na b\n", "added_tokens.json": {"12": 12}},
    ]
    return [members({"text": TEXT, **files}) for files in folders]


def sentencepiece_model() -> bytes:
    def field(tag: int, content: bytes) -> bytes:
        return bytes([tag << 3 | 2, len(content) & 127 | 128, len(content) >> 7]) + content

    score, control, unknown_id = b"\x15" + struct.pack("<f", -1.5), b"\x18\x03", b"\xc0\x02\x05"
    pieces = [field(1, field(1, piece.encode()) + score + (control if piece in SPECIAL else b"")) for piece in PIECES]
    return b"".join(pieces) + field(2, unknown_id) + field(3, field(2, CHARACTER_MAP))


def piqa_archives() -> list[bytes]:
    """A member's name on a line, and an archive. A tar file has no checksum of its members, so they can mutate."""
    files = {"a/b.jsonl": b'{"goal": "a", "sol1": "a a", "sol2": "b"}\n', "a/b-labels.lst": b"1\n", "._b": b""}
    tar, zipped = io.BytesIO(), io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w") as first, zipfile.ZipFile(zipped, "w") as second:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            first.addfile(entry, io.BytesIO(content))
            second.writestr(name, content)
    archives = [tar.getvalue()[:4096], gzip.compress(tar.getvalue()), zipped.getvalue()]
    return [name + archive for archive in archives for name in (b"a/b.jsonl\n", b"a//b.jsonl\n")]


ARCHIVE_META = {
    "format": "trainer-archive",
    "format_version": 1,
    "plugins": ["a"],
    "pruned": ["b"],
    "pretrained": {"bert": "pretrained/0"},
    "parameters": [{"name": "a.b", "size": 2, "state": "trained", "gradient_norm": 0.5}],
    "vocabulary_sizes": {"tokens": 3},
}
VOCABULARY = {"vocabulary/non_padded_namespaces.txt": "*labels\n", "vocabulary/tokens.txt": "a@@NEWLINE@@b\r\nc\n"}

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
    "rows": [
        b'[{"text": "a b", "label": 1e5, "x": NaN},\n {"text": "c", "label": 123456789012345678901}]',
        b'{"sentence1": "a", "sentence2": "b", "gold_label": "-"}\n{"premise": "a", "hypothesis": "b", "label": "c"}\n',
        b'{"passage": "a", "question": "b", "answer": true}\n{"prefix": "a", "alternatives": ["b", "c"]}\n',
        b'{"question": {"stem": "a", "choices": [{"label": "A", "text": "b"}]}, "answerKey": "A"}\n',
        b"startphrase,ending0,ending1,ending2,ending3,label\na,b,c,d,e,3\n",
        b"Ann###B-PER ran###O\n\n######O\n",
        b"tell me of mars\t\tits mass ?\t\tmass of mars ?\n",
        b'{"context": ["a b"], "current": "c"}\n',
    ],
    "config": [
        b"""local a = {type: 'embedding', embedding_dim: 2};
{dataset_reader: 'conll', train_data_path: "a", model: {type: 'simple_tagger', encoder: 'pass_through',
 text_field_embedder: {token_embedders: {['tok' + 'ens']: a {trainable: 0}}}}, data_loader: {batch_size: 1},
 trainer: {optimizer: {type: 'sgd', lr: 1, parameter_groups: [[['a.*'], {}]]}}}\ftrainer.optimizer.lr=1e-3""",
        b'{"distributed": {"cuda_devices": [-1, 0]}, "trainer": {"no_grad": ["a"]}}\f{"distributed.cuda_devices.1": 2}',
        b'{"model": {"type": "basic_classifier", "dropout": 0, "seq2vec_encoder": {"type": "cnn", "num_filters": 1}}}',
    ],
    "settings": [b"gpu[03-05,9]x[1],login", b"~/${HOME}/$a b", b"12"],
    "tokenizer": tokenizer_files(),
    "sentencepiece": [sentencepiece_model()],
    "archive": [
        members({"meta.json": ARCHIVE_META, "config.json": {}, "weights.safetensors": "", **VOCABULARY}),
        members({"config.json": {}, "weights.th": "", "vectors": "2 2\na 0.5 -1\n. . . 1 2\n", **VOCABULARY}),
    ],
    "locations": piqa_archives(),
    "pickle": [legacy_file(2), legacy_file(4), zip_file()],
    "safetensors": safetensors_files(),
}
SEEDS["init"] = [
    *SEEDS["csv"],
    *SEEDS["conll"],
    *SEEDS["targets"],
    gzip.compress(b"Tickets\nid,Body,a,b,c\n1,It never came at all.,0,1,0\n2,Where is it now?,1,0,1\n"),
]

for target, inputs in SEEDS.items():
    folder = Path(sys.argv[1]) / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (folder / f"seed-{number}").write_bytes(content)
