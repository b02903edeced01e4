"""gpu.py FILE [--rehearse]: times BERT-base in bfloat16 on one GPU, here and in Hugging Face's Trainer.

The weights and the texts are random, so it needs no network. The figures go to FILE as JSON, after each case.
"""

import argparse
import csv
import dataclasses
import json
import os
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import transformers
from contestants import TRAINER, train_classifier
from workloads import Work

BATCH_SIZE = 32
SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
WORDS = [f"w{index}" for index in range(30522 - len(SPECIAL_TOKENS))]


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    steps: int
    median_words: int
    grouped: bool = False


CASES = [
    Case("sentences, shuffled", steps=600, median_words=22),
    Case("sentences, grouped by length", steps=600, median_words=22, grouped=True),
    Case("documents, shuffled", steps=200, median_words=200),
]


def write_model(folder: Path, layers: int) -> None:
    transformers.BertModel(transformers.BertConfig(num_hidden_layers=layers)).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(SPECIAL_TOKENS + WORDS) + "\n")


def write_rows(file: Path, count: int, median_words: int) -> None:
    """Each word is one token, and the lengths are log-normal."""
    draw = random.Random(0)
    with file.open("w", newline="") as output:
        writer = csv.writer(output)
        writer.writerow(["text", "label"])
        for index in range(count):
            length = min(510, max(1, round(median_words * draw.lognormvariate(0, 0.5))))
            writer.writerow([" ".join(draw.choices(WORDS, k=length)), index % 2])


def seconds_for(case: Case, template: Work, ours: bool) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = case.steps * template.batch_size
        write_rows(folder / "rows.csv", rows, case.median_words)
        work = dataclasses.replace(template, file=str(folder / "rows.csv"), rows=rows, grouped=case.grouped)
        return train_classifier(work, folder, ours).work_seconds


def compare(cases: list[Case], template: Work, figures: dict[str, Any], file: Path) -> None:
    # A run's first steps load kernels, and its end saves the model. A short run measures that, to be subtracted.
    warm_up = dataclasses.replace(cases[0], steps=max(1, cases[0].steps // 60))
    fixed = {ours: seconds_for(warm_up, template, ours) for ours in (True, False)}
    for case in cases:
        rows = (case.steps - warm_up.steps) * template.batch_size
        ours, peer = (rows / (seconds_for(case, template, side) - fixed[side]) for side in (True, False))
        print(f"{case.name}: {ours:.1f} rows/s against {peer:.1f}, {ours / peer:.2f} times as fast")
        figures["cases"].append(dataclasses.asdict(case) | {"rows_per_s": ours, "peer_rows_per_s": peer})
        file.write_text(json.dumps(figures, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rehearse", action="store_true", help="try the script itself: on the CPU, with little work")
    arguments = parser.parse_args()

    # Trainer would use all GPUs.
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    doctor = [str(TRAINER), "doctor", "--json", f"--cuda-devices={-1 if arguments.rehearse else 0}"]
    machine = json.loads(subprocess.run(doctor, stdout=subprocess.PIPE, check=True).stdout)["machines"][0]
    figures = {"machine": machine, "transformers": transformers.__version__, "cases": []}
    cases = [dataclasses.replace(case, steps=case.steps // 40) for case in CASES] if arguments.rehearse else CASES
    with tempfile.TemporaryDirectory() as model:
        write_model(Path(model), layers=1 if arguments.rehearse else 12)
        template = Work("", 0, model, batch_size=4 if arguments.rehearse else BATCH_SIZE, gpu=not arguments.rehearse)
        compare(cases, template, figures, arguments.file)


if __name__ == "__main__":
    main()
