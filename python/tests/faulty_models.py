"""Models with one mistake each. A comment marks the line that the finding must point at."""

import torch
from models import Double, Mlp
from ranks import line_of
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint


class Detached(Mlp):
    def forward(self, x):
        x = self.first(x).detach()  # here
        return self.head(self.second(x))


class NoGrad(Mlp):
    def forward(self, x):
        with torch.no_grad():
            x = self.first(x)  # here
        return self.head(self.second(x))


class Data(Mlp):
    def forward(self, x):
        return self.head(self.second(self.first(x).data))  # here


class DetachedBeforeFunction(Mlp):
    def forward(self, x):
        x = self.first(x).detach()  # here
        return self.head(self.second(Double.apply(x)))


class CheckpointWithoutInput(Mlp):
    def forward(self, x):
        x = checkpoint(self.first, x, use_reentrant=True)  # here
        return self.head(self.second(x))


class PlainList(Mlp):
    def __init__(self):
        super().__init__()
        self.layers = [nn.Linear(4, 4)]  # here

    def forward(self, x):
        return super().forward(self.layers[0](x))


class MadeInForward(Mlp):
    def forward(self, x):
        return super().forward(nn.Linear(4, 4)(x))  # here


class Leftover(Mlp):
    def __init__(self):
        super().__init__()
        self.old = nn.Linear(4, 4)  # here


class LeftOut(Mlp):
    def __init__(self):
        super().__init__()
        self.auxiliary = nn.Linear(4, 1)  # here

    def forward(self, x):
        self.auxiliary(x)
        return super().forward(x)


class Rounded(Mlp):
    def forward(self, x):
        x = (3 * self.first(x)).round()  # here
        return self.head(self.second(x).tanh())


class SoftmaxTwice(Mlp):
    def forward(self, x):
        probabilities = self.second(self.first(x)).softmax(-1)  # here
        return self.head(probabilities) + functional.cross_entropy(probabilities, x.argmax(-1))


class AlwaysDropout(Mlp):
    def forward(self, x):
        return super().forward(functional.dropout(x, 0.1))  # here


class Logarithm(nn.Module):
    def forward(self, x):
        return x.log()  # here


class NanResult(Mlp):
    def __init__(self):
        super().__init__()
        self.second = Logarithm()


class NanGradient(Mlp):
    def forward(self, x):
        return super().forward(x) + (self.first(x) * 0).sqrt().sum()  # here


class Overwrites(Mlp):
    def forward(self, x):
        x = self.first(x).sigmoid()
        x += 1  # here
        return self.head(self.second(x))


MISTAKES = [
    (Detached, "disconnected-parameters", "cut by `detach`, between `first` and `second`"),
    (NoGrad, "disconnected-parameters", "cut by a no-grad region"),
    (Data, "disconnected-parameters", "cut by `.data`"),
    (DetachedBeforeFunction, "disconnected-parameters", "cut by `detach`"),
    (CheckpointWithoutInput, "disconnected-parameters", "re-entrant checkpointing"),
    (PlainList, "unregistered-state", "`layers[0].weight` goes into `linear`"),
    (MadeInForward, "unregistered-state", "a new weight in each forward pass"),
    (Leftover, "unused-parameters", "`old` is unused"),
    (LeftOut, "disconnected-parameters", "`auxiliary` runs, but its result is left out of the loss"),
    (Rounded, "zero-gradients", "becomes zero at `round`"),
    (SoftmaxTwice, "softmax-before-loss", "is given probabilities"),
    (AlwaysDropout, "dropout-in-evaluation", "`training=self.training`"),
    (NanResult, "non-finite", "it begins at `log`, in `second`"),
    (NanGradient, "non-finite", "it begins at the gradient of `sqrt`"),
]


def assert_reported(findings, make, code, text):
    [finding] = findings
    assert (finding.severity, finding.code) == ("warning", code)
    assert (finding.file, finding.line) == (__file__, line_of(Logarithm if make is NanResult else make, "# here"))
    assert text in str(finding)
    assert "# here" in str(finding)
