"""Times trainer and its peers in turn, and prints the medians and their ratios as a Markdown table."""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from contestants import TRAINER, predict, seconds_in, train_classifier, train_tagger
from workloads import Samples, Work

SPEED = "rows/s"


@dataclass(frozen=True)
class Case:
    title: str
    unit: str
    measure: Callable[[Path, bool], float]
    """Takes an empty folder, and True to measure trainer or False to measure the peer."""


def throughput(title: str, work: Work) -> Case:
    return Case(title, SPEED, lambda folder, ours: work.rows / train_classifier(work, folder, ours).work_seconds)


def classifier_memory(work: Work, folder: Path, ours: bool) -> float:
    return train_classifier(work, folder, ours, sample_memory=True).megabytes


def against(title: str, rows: int, ours: Callable[[Path], float], peer: Callable[[Path], float]) -> Case:
    """`ours` and `peer` return seconds."""
    return Case(title, SPEED, lambda folder, our_turn: rows / (ours if our_turn else peer)(folder))


def cases(samples: Samples, baseline: Path | None) -> dict[str, Case]:
    def phrases(count: int) -> Work:
        return Work(samples.phrases(count), count)

    one_step, shuffled, grouped = phrases(32), phrases(960), replace(phrases(1600), grouped=True)
    pairs = Work(samples.pairs(192), 192, "google-bert/bert-base-uncased", pairs=True)
    tagged = samples.tagged()
    modern = replace(phrases(320), model="answerdotai/ModernBERT-base", grouped=True, own_head=True)
    lora = replace(modern, model=pairs.model, lora=True)
    many = phrases(8000)

    def grouped_seconds(folder: Path, program: Path = TRAINER) -> float:
        return train_classifier(grouped, folder, ours=True, program=program).work_seconds

    known = {
        "shuffled": throughput("MiniLM, SST-2 phrases, shuffled", shuffled),
        "grouped": throughput("The same, grouped by length", grouped),
        "ranks": throughput("The same, on two ranks", replace(grouped, ranks=2)),
        "limit": against(
            "The same, one process, against the roofline",
            grouped.rows,
            grouped_seconds,
            partial(seconds_in, "matmul_limit.py", grouped),
        ),
        "amp": throughput("The same, in bfloat16", replace(phrases(320), grouped=True, amp=True)),
        "modernbert": throughput("ModernBERT-base, grouped", modern),
        "modernbert-memory": Case("Its peak memory", "MB", partial(classifier_memory, modern)),
        "lora": throughput("bert-base-uncased with LoRA, grouped", lora),
        "tagger": Case("BiLSTM-CRF, an epoch", "s", lambda *turn: train_tagger(tagged, *turn).work_seconds),
        "memory": Case("Peak memory", "MB", lambda *turn: classifier_memory(shuffled, *turn)),
        "step": Case("A whole run of one step", "s", lambda *turn: train_classifier(one_step, *turn).total_seconds),
        "pairs": throughput("bert-base-uncased, SICK, grouped", replace(pairs, grouped=True)),
        "long": throughput("MiniLM, long texts, grouped", Work(samples.long_texts(48), 48, batch_size=8, grouped=True)),
        "predict": Case(
            "`predict`", SPEED, lambda *turn: grouped.rows / predict(grouped, one_step, *turn).work_seconds
        ),
        "onnx": against(
            "`predict` against ONNX Runtime",
            many.rows,
            lambda folder: predict(many, one_step, folder, ours=True).work_seconds,
            partial(seconds_in, "onnx_peer.py", many),
        ),
    }
    if baseline:
        older = partial(grouped_seconds, program=baseline)
        known["baseline"] = against("MiniLM, grouped, against the baseline", grouped.rows, grouped_seconds, older)
    return known


def summary(values: list[float], unit: str) -> str:
    return f"{statistics.median(values):.4g} {unit} ({min(values):.4g}-{max(values):.4g})"


def compare(case: Case, repeats: int) -> str:
    figures: dict[bool, list[float]] = {True: [], False: []}
    for turn in [True, False] * repeats:
        with tempfile.TemporaryDirectory() as folder:
            figures[turn].append(case.measure(Path(folder), turn))
        print(f"{case.title}, {'ours' if turn else 'peer'}: {figures[turn][-1]:.4g} {case.unit}", file=sys.stderr)
    ratio = statistics.median(figures[True]) / statistics.median(figures[False])
    lead = ratio if case.unit == SPEED else 1 / ratio
    return f"| {case.title} | {summary(figures[True], case.unit)} | {summary(figures[False], case.unit)} | {lead:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with sst2/, sick/ and wnut17/")
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 100), metavar="N")
    parser.add_argument("--only", nargs="+", metavar="CASE", help="by default, all")
    parser.add_argument("--baseline", type=Path, metavar="PROGRAM", help="another build of trainer to compare with")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        try:
            known = cases(Samples(arguments.data, Path(folder)), arguments.baseline)
        except OSError as error:
            parser.error(f"cannot read {error.filename}: {error.strerror}")
        if unknown := set(arguments.only or []) - set(known):
            parser.error(f"there is no case {', '.join(sorted(unknown))}; the cases are {', '.join(known)}")
        print("| Work | trainer | Peer | Advantage |\n|---|---|---|---|", flush=True)
        for name in arguments.only or known:
            print(compare(known[name], arguments.repeats), flush=True)


if __name__ == "__main__":
    main()
