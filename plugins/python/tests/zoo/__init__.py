"""Plain PyTorch models and data, healthy and not."""

import os
import random
import sys
import time
from pathlib import Path

import numpy
import torch
from torch import nn
from torch.nn.functional import cross_entropy
from torch.utils.checkpoint import checkpoint


class Points:
    """Lines of a label and two numbers. With `jitter`, all three kinds of generator move each point."""

    def __init__(self, path, jitter: float = 0.0):
        print("This must not reach standard output.")
        self.lines = Path(path).read_text().splitlines()
        self.jitter = jitter

    def __len__(self):
        return len(self.lines)

    def __getitem__(self, index):
        label, *numbers = self.lines[index].split()
        point = torch.tensor([float(number) for number in numbers])
        noise = random.random() - numpy.random.rand() + torch.randn(2)
        return {"x": point + self.jitter * noise, "y": int(label)}


def as_pair(rows):
    return torch.stack([row["x"] for row in rows]), torch.tensor([row["y"] for row in rows])


class Net(nn.Module):
    """Two layers with dropout.

    Args:
        width: The size of the hidden layer.
    """

    def __init__(self, width: int, dropout: float = 0.1):
        super().__init__()
        self.encoder = nn.Linear(2, width)
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(width, 2)

    def encode(self, x):
        return self.dropout(self.encoder(x).tanh())

    def forward(self, x, y):
        logits = self.head(self.encode(x))
        best = logits.argmax(1)
        return {"loss": cross_entropy(logits, y), "metrics": {"accuracy": (best == y).float().mean()}, "label": best}


class Counting(Net):
    """Draws from Python's and NumPy's generators, counts the steps, and keeps its metrics in plain attributes."""

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.steps = 0
        self.rows = 0
        self.seen = []

    def after_update(self, step):
        self.steps += 1

    def encode(self, x):
        noise = (random.random() - numpy.random.rand()) / (1 + self.steps) if self.training else 0
        x *= 2  # A model may write to its input.
        return super().encode(x + noise)

    def forward(self, x, y):
        self.rows += len(y)
        self.seen += y.tolist()
        return super().forward(x, y)

    def get_metrics(self, reset=False):
        scores = {"rows": self.rows, "positive": sum(self.seen) / len(self.seen)}
        if reset:
            self.rows, self.seen = 0, []
        return scores


class Weighted(Net):
    """Its loss is a mean over only some rows."""

    def forward(self, x, y):
        kept = x[:, 1] > -0.5
        return {"loss": super().forward(x[kept], y[kept])["loss"], "weight": kept.sum()}


class LossOnly(Net):
    def forward(self, x, y):
        return super().forward(x, y)["loss"]


class Rebinding(Net):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.register_buffer("passes", torch.zeros(()))
        self.register_buffer("unsaved", torch.ones(()), persistent=False)

    def encode(self, x):
        if self.training:
            self.passes = self.passes + 1
        return super().encode(x * self.unsaved)


class Checkpointed(Net):
    def encode(self, x):
        return checkpoint(super().encode, x.requires_grad_(), use_reentrant=True)


class Compiled(Net):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.encode = torch.compile(self.encode, backend="aot_eager")


class Detached(Net):
    def encode(self, x):
        return super().encode(x).detach()


class Leftover(Net):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.unused = nn.Linear(2, 2)


class Listed(Net):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.layers = [nn.Linear(2, 2)]

    def encode(self, x):
        return super().encode(self.layers[0](x))


class Picky(Net):
    """Fails at a point whose first number is 99."""

    def __init__(self, how: str, **kwargs):
        super().__init__(**kwargs)
        self.how = how

    def refuse(self, gradient=None):
        if self.how == "exit":
            sys.exit(0)
        if self.how == "hang":
            time.sleep(100)
        if self.how == "crash":
            os.abort()
        raise ValueError("99 is too large")

    def encode(self, x):
        hidden = super().encode(x)
        if (x[:, 0] == 99).any():
            hidden.register_hook(self.refuse) if self.how == "backward" else self.refuse()
        return hidden


class TinyBert(nn.Module):
    def __init__(self, **settings):
        super().__init__()
        from transformers import BertConfig, BertModel

        sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
        self.bert = BertModel(BertConfig(vocab_size=2, **sizes, **settings)).eval()
        self.head = nn.Linear(8, 2)

    def forward(self, x, y):
        return {"loss": cross_entropy(self.head(self.bert((x > 0).long()).last_hidden_state[:, 0]), y)}
