"""Trains the same Python classes here and in AllenNLP's own trainer, in turn, and prints a Markdown table."""

import argparse
import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from compare import Case, compare
from contestants import HERE, TRAINER, run, training_seconds
from workloads import Samples


def measure(package: str, file: str, ranks: int, unit: str, folder: Path, ours: bool) -> float:
    """The seconds of the second epoch, or the peak memory of the whole job."""
    variables = {
        "WORK": json.dumps({"package": package, "file": file, "ranks": ranks, "ours": ours}),
        "TAGGED_FILE": file,
        "TRAINER_PYTHON": sys.executable,
        "PYTHONPATH": str(HERE.parent / "examples/allennlp_project"),
        "OMP_NUM_THREADS": str(max(1, len(os.sched_getaffinity(0)) // ranks)),
    }
    program: list[str | Path] = [TRAINER] if ours else [sys.executable, "-m", "allennlp"]
    arguments: list[str | Path] = [HERE / "python_classes.jsonnet", "-s", folder / "run", "--include-package", package]
    result = run([*program, "train", *arguments], folder, variables, sample_memory=unit == "MB")
    first, both = (training_seconds(folder / f"run/metrics_epoch_{epoch}.json") for epoch in range(2))
    return result.megabytes if unit == "MB" else both - first


def cases(samples: Samples) -> list[Case]:
    gru, tagger = ("topics", samples.phrases(20_000)), ("allennlp_models.tagging", samples.tagged())
    listed = [
        ("A small GRU, an epoch", gru, 1, "s"),
        ("The same, on two ranks", gru, 2, "s"),
        ("Peak memory of those two ranks' job", gru, 2, "MB"),
        ("BiLSTM-CRF, an epoch", tagger, 1, "s"),
        ("The same, on two ranks", tagger, 2, "s"),
    ]
    return [Case(title, unit, partial(measure, *work, ranks, unit)) for title, work, ranks, unit in listed]


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/python_models", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with sst2/ and wnut17/")
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 100), metavar="N")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        try:
            known = cases(Samples(arguments.data, Path(folder)))
        except OSError as error:
            parser.error(f"cannot read {error.filename}: {error.strerror}")
        print("| Work | trainer | AllenNLP | Advantage |\n|---|---|---|---|", flush=True)
        for case in known:
            print(compare(case, arguments.repeats), flush=True)


if __name__ == "__main__":
    main()
