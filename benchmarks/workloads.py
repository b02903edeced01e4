"""The rows that all trainers get, drawn from the public data sets with a fixed seed."""

import csv
import json
import random
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Work:
    """One epoch of a classifier."""

    file: str
    rows: int
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    batch_size: int = 32
    grouped: bool = False
    pairs: bool = False
    ranks: int = 1
    gpu: bool = False
    amp: bool = False
    """bfloat16 on a CPU. A GPU always has it."""
    own_head: bool = False
    """Uses the model `pretrained_classifier`, which older releases do not have."""
    lora: bool = False

    def as_json(self) -> str:
        return json.dumps(asdict(self))


def read_table(file: Path) -> list[dict[str, str]]:
    with file.open(newline="") as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


class Samples:
    """Writes files into `folder`, and returns their names."""

    def __init__(self, data: Path, folder: Path) -> None:
        self.data = data
        self.folder = folder

    def phrases(self, count: int) -> str:
        rows = read_table(self.data / "sst2/train_glue_phrases.tsv")
        return self._write("phrases", count, [{"text": row["sentence"], "label": row["label"]} for row in rows])

    def pairs(self, count: int) -> str:
        rows = read_table(self.data / "sick/SICK_train.txt")
        pairs = [{"text": r["sentence_A"], "pair": r["sentence_B"], "label": r["entailment_judgment"]} for r in rows]
        return self._write("pairs", count, pairs)

    def long_texts(self, count: int) -> str:
        """SST-2's sentences, joined to texts of 256 to about 450 words. Each word is at least one token."""
        sentences = iter(read_table(self.data / "sst2/train.tsv"))
        texts = []
        for index in range(count):
            words: list[str] = []
            while len(words) < 256 + index % 8 * 20:
                words += next(sentences)["sentence"].split()
            texts.append({"text": " ".join(words), "label": str(index % 2)})
        return self._write("long", count, texts)

    def tagged(self) -> str:
        """WNUT-17's training set, with the four columns of CoNLL-2003."""
        lines = [line.split("\t") for line in (self.data / "wnut17/train.conll").read_text().split("\n")]
        file = self.folder / "tagged.conll"
        file.write_text("".join(f"{line[0]} X O {line[1]}\n" if line[0].strip() else "\n" for line in lines))
        return str(file)

    def _write(self, name: str, count: int, rows: list[dict[str, str]]) -> str:
        file = self.folder / f"{name}{count}.csv"
        with file.open("w", newline="") as output:
            writer = csv.DictWriter(output, rows[0].keys())
            writer.writeheader()
            writer.writerows(random.Random(0).sample(rows, count))
        return str(file)
