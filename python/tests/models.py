"""Small models and loops that several test files use."""

import torch
from torch import nn


class Mlp(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(4, 4)
        self.second = nn.Linear(4, 4)
        self.head = nn.Linear(4, 1)

    def forward(self, x):
        return self.head(self.second(self.first(x).tanh()).tanh())


class Double(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, gradient):
        return gradient * 2


def batch(step, rank):
    rows = torch.randn(6, 4, generator=torch.Generator().manual_seed(100 * step + rank), device="cpu")
    return rows.to(torch.get_default_device())


def some_batches():
    return [batch(step, 0) for step in range(4)]


def squared(model, x):
    return (model(x) - 1).square().mean()


def train(model, rank, steps=5, loss_fn=squared, optimizer=None):
    optimizer = optimizer or torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for step in range(steps):
        optimizer.zero_grad()
        loss_fn(model, batch(step, rank)).backward()
        optimizer.step()
    return model


def weights(model):
    return dict(getattr(model, "module", model).named_parameters())
