"""AllenNLP's readers and vocabularies."""

import copy
import json
import tempfile
from pathlib import Path
from typing import Any

from allennlp.common import Params
from allennlp.data import DatasetReader, Instance, Vocabulary, allennlp_collate
from allennlp.models import Model
from allennlp.predictors import Predictor

from .bridge import Exported
from .data import Source
from .errors import RefusalError
from .process import before_fork, fixed_randomness

SavedVocabulary = dict[str, Any]
"""`files`, with the text of each, and the tokens `padding` and `unknown`."""

live_vocabularies: dict[int, Vocabulary] = {}
"""By `key_of`, the first model's copy of each vocabulary. That model's constructor and the indexers may extend it."""


def key_of(saved: SavedVocabulary) -> int:
    # The files of an archive may list the same namespaces in another order.
    return hash(tuple((name, text) for name, text in sorted(saved["files"].items()) if not name.startswith("non_pad")))


def load_vocabulary(saved: SavedVocabulary) -> Vocabulary:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in saved["files"].items():
            Path(folder, name).write_bytes(text.encode())
        return Vocabulary.from_files(folder, saved["padding"], saved["unknown"])


def _save_vocabulary(vocabulary: Vocabulary) -> SavedVocabulary:
    if type(vocabulary).save_to_files is not Vocabulary.save_to_files:
        raise RefusalError(
            "unsupported", f"`{type(vocabulary).__name__}` saves extra state that an archive cannot store"
        )
    for namespace, words in list(vocabulary._index_to_token.items()):
        if not words:  # Saving would fail.
            del vocabulary._index_to_token[namespace]
    with tempfile.TemporaryDirectory() as folder:
        vocabulary.save_to_files(folder)
        files = {file.name: file.read_bytes().decode() for file in Path(folder).glob("*.txt")}
    return {"files": files, "padding": vocabulary._padding_token, "unknown": vocabulary._oov_token}


class Instances(Source):
    """AllenNLP instances. They are indexed when a batch first needs them, as in AllenNLP."""

    def __init__(self, reader: DatasetReader, rows: list[Any], predictor: Any = None) -> None:
        super().__init__(rows, self._make_tensors if predictor is None else None)
        self.reader = reader
        self.predictor = predictor
        """The `Predictor` class, when predicting. The rows are then instances or its input lines."""
        self._vocabulary = 0

    def index(self, vocabulary: SavedVocabulary) -> None:
        self._vocabulary = key_of(vocabulary)

    def _make_tensors(self, instances: list[Instance]) -> Any:
        for instance in instances:
            instance.index_fields(live_vocabularies[self._vocabulary])
        return allennlp_collate(instances)


def _predictor_class(model_type: str, name: str | None) -> Any:
    name = name or Model.resolve_class_name(model_type)[0].default_predictor
    return Predictor.by_name(name) if name else Predictor


class Reader(Exported):
    def __init__(self, block: Any) -> None:
        with before_fork(), fixed_randomness():
            self._reader = DatasetReader.from_params(Params(block))

    def _read(self, path: str, seed: int) -> list[Instance]:
        with before_fork(), fixed_randomness(seed):
            return list(self._reader.read(path))

    def open(self, path: str, seed: int) -> Instances:
        return Instances(self._reader, self._read(path, seed))

    def takes_lines(self, model_type: str, predictor: str | None) -> bool:
        """Whether the predictor has an input format of its own."""
        found = _predictor_class(model_type, predictor)
        methods = ("_json_to_instance", "_batch_json_to_instances", "predict_json", "predict_batch_json")
        return any(getattr(found, method) is not getattr(Predictor, method) for method in methods)

    def open_lines(self, lines: list[str], model_type: str, predictor: str | None) -> Instances:
        return Instances(self._reader, lines, _predictor_class(model_type, predictor))

    def open_to_predict(self, path: str, seed: int, model_type: str, predictor: str | None) -> Instances:
        self._reader.max_instances = None  # Each row gets a prediction.
        return Instances(self._reader, self._read(path, seed), _predictor_class(model_type, predictor))


def parse_line(predictor: Predictor, line: str) -> Any:
    try:
        return predictor.load_line(line)
    except json.JSONDecodeError as error:
        raise RefusalError(
            "invalid-data",
            f"the predictor reads JSON lines, but this line is not JSON: {error.msg} at column {error.colno}",
            "for a file in the format of the training data, pass `--use-dataset-reader`",
        ) from None


def build_vocabulary(*arguments: Any) -> SavedVocabulary:
    """The arguments are the sources whose words count, and then the config's block."""
    *sources, block = arguments
    instances = (instance for source in sources for instance in source.rows)
    with before_fork():
        return _save_vocabulary(Vocabulary.from_params(Params(copy.deepcopy(block)), instances=instances))
