"""fine_tuned.py OUTPUT: the real AllenNLP trains a classifier, fine-tunes it twice with `from_archive`, and predicts.

Each stage's data has new words, and its labels in another order of frequency.
"""

import json
import logging
import os
import shutil
import sys
import tempfile
from pathlib import Path

from allennlp.commands.train import train_model
from allennlp.common import Params
from allennlp.models.archival import load_archive
from allennlp.predictors import Predictor

STAGES = {
    "first": [
        ("rose", "red"),
        ("ruby rose", "red"),
        ("ruby", "red"),
        ("sky", "blue"),
        ("sea", "blue"),
        ("moss", "green"),
    ],
    "second": [
        ("moss", "green"),
        ("lime", "green"),
        ("fern", "green"),
        ("navy", "blue"),
        ("sky", "blue"),
        ("rust", "red"),
    ],
    "third": [
        ("denim", "blue"),
        ("navy sea", "blue"),
        ("sky", "blue"),
        ("brick", "red"),
        ("rust", "red"),
        ("lime", "green"),
    ],
}
QUESTIONS = ["rose", "sea", "fern", "navy", "rust", "denim brick", "unheard moss"]
NEW_MODEL = {
    "type": "basic_classifier",
    "text_field_embedder": {"token_embedders": {"tokens": {"type": "embedding", "embedding_dim": 4}}},
    "seq2vec_encoder": {"type": "boe", "embedding_dim": 4},
}


def write_rows(file, rows):
    Path(file).write_text("".join(json.dumps(row) + "\n" for row in rows))


def train(name, model):
    write_rows("train.jsonl", [{"text": text, "label": label} for text, label in STAGES[name]])
    config = {
        "dataset_reader": {"type": "text_classification_json", "tokenizer": {"type": "whitespace"}},
        "train_data_path": "train.jsonl",
        "model": model,
        "data_loader": {"batch_size": 3},
        "trainer": {"num_epochs": 5, "optimizer": {"type": "adam", "lr": 0.1}},
    }
    with tempfile.TemporaryDirectory() as run:
        train_model(Params(json.loads(json.dumps(config))), run)
        shutil.copy(Path(run) / "model.tar.gz", f"{name}.tar.gz")
    Path("train.jsonl").unlink()
    return f"{name}.tar.gz"


def predict(file):
    archive = load_archive(file)
    reader = archive.dataset_reader
    predictor = Predictor(archive.model, reader)
    rows = [predictor.predict_instance(reader.text_to_instance(text)) for text in QUESTIONS]
    return [{key: row[key] for key in ("label", "probs", "token_ids")} for row in rows]


def main(output):
    logging.disable(logging.WARNING)
    os.chdir(output)
    write_rows("questions.jsonl", [{"sentence": text} for text in QUESTIONS])
    archive = train("first", NEW_MODEL)
    expected = {}
    for name in ("second", "third"):
        archive = train(name, {"type": "from_archive", "archive_file": archive})
        expected[archive] = predict(archive)
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
