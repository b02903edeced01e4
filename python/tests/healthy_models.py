"""Correct models that resemble a mistake, and must get no finding."""

import torch
from models import Double, Mlp
from torch import nn
from torch.utils.checkpoint import checkpoint


class StraightThrough(Mlp):
    def forward(self, x):
        x = self.first(x)
        return self.head(self.second(x + (x.round() - x).detach()).tanh())


class LowRank(Mlp):
    def __init__(self):
        super().__init__()
        nn.init.zeros_(self.second.weight)


class Teacher(Mlp):
    def __init__(self):
        super().__init__()
        self.teacher = Mlp().requires_grad_(False)

    def forward(self, x):
        with torch.no_grad():
            target = self.teacher(x)
        return super().forward(x) - target


class CustomFunction(Mlp):
    def forward(self, x):
        return self.head(self.second(Double.apply(self.first(x))).tanh())


class Checkpointed(Mlp):
    def forward(self, x):
        x = checkpoint(self.first, x, use_reentrant=False)
        return self.head(checkpoint(self.second, x, use_reentrant=True).tanh())


class Masked(Mlp):
    def forward(self, x):
        scores = self.second(self.first(x)).masked_fill(x == x.max(-1, keepdim=True).values, -torch.inf)
        return self.head(scores.softmax(-1))


class Perturbed(Mlp):
    def forward(self, x):
        if not torch.is_grad_enabled():
            return super().forward(x)
        delta = torch.zeros_like(x, requires_grad=True)
        (direction,) = torch.autograd.grad(super().forward(x + delta).sum(), delta)
        return super().forward(x + 0.01 * direction.sign())


class SpectralNorm(Mlp):
    def __init__(self):
        super().__init__()
        nn.utils.parametrizations.spectral_norm(self.second)


class Aliased(Mlp):
    def __init__(self):
        super().__init__()
        self.layers = [self.first, self.second]

    def forward(self, x):
        return self.head(self.layers[1](self.layers[0](x)).tanh())


HEALTHY = [
    Mlp,
    StraightThrough,
    LowRank,
    Teacher,
    CustomFunction,
    Checkpointed,
    Masked,
    Perturbed,
    SpectralNorm,
    Aliased,
]
