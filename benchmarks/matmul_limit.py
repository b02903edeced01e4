"""matmul_limit.py WORK FOLDER: the time of an epoch if it had nothing but the linear layers' matrix multiplications.

They are those of each token without padding, forward and backward, at PyTorch's best rate for large square matrices.
It writes the seconds to FOLDER/seconds.
"""

import json
import sys
import timeit
from pathlib import Path

import torch
import transformers
from transformers_peer import encode
from workloads import Work

SIDE = 2048


def main(work: Work, folder: Path) -> None:
    tokens = sum(len(row["input_ids"]) for row in encode(work, transformers.AutoTokenizer.from_pretrained(work.model)))
    layers = transformers.AutoModel.from_pretrained(work.model).encoder.modules()
    parameters = sum(layer.weight.numel() for layer in layers if isinstance(layer, torch.nn.Linear))
    left, right, product = torch.randn(3, SIDE, SIDE)
    rate = SIDE**3 / min(timeit.repeat(lambda: torch.mm(left, right, out=product), number=1, repeat=20))
    (folder / "seconds").write_text(str(3 * parameters * tokens / rate))


if __name__ == "__main__":
    main(Work(**json.loads(sys.argv[1])), Path(sys.argv[2]))
