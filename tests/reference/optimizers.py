"""optimizers.py OUTPUT: runs PyTorch's optimizer for each config block below, from one start on the same gradients."""

import json
import sys
from pathlib import Path

import torch

TYPES = {
    name.lower(): getattr(torch.optim, name) for name in ("SGD", "Adam", "AdamW", "Adagrad", "Adadelta", "RMSprop")
}
BLOCKS = [
    {"type": "sgd", "lr": 0.1},
    {"type": "sgd", "lr": 0.1, "momentum": 0.9, "dampening": 0.2, "weight_decay": 0.1},
    {"type": "sgd", "lr": 0.1, "momentum": 0.9, "nesterov": True},
    {"type": "adam"},
    {"type": "adam", "lr": 0.1, "betas": [0.5, 0.6], "eps": 0.01, "weight_decay": 0.1, "amsgrad": True},
    {"type": "adamw"},
    {"type": "adamw", "lr": 0.1, "weight_decay": 0.3, "amsgrad": True},
    {"type": "adagrad"},
    {"type": "adagrad", "lr": 0.1, "lr_decay": 0.2, "initial_accumulator_value": 0.5, "eps": 0.1, "weight_decay": 0.1},
    {"type": "adadelta"},
    {"type": "adadelta", "lr": 0.5, "rho": 0.6, "eps": 0.01, "weight_decay": 0.1},
    {"type": "rmsprop"},
    {"type": "rmsprop", "alpha": 0.8, "eps": 0.01, "weight_decay": 0.1, "momentum": 0.7},
    {"type": "rmsprop", "alpha": 0.8, "centered": True},
]


def optimized(block, start, gradients):
    parameter = start.clone()
    options = dict(block)
    optimizer = TYPES[options.pop("type")]([parameter], **options)
    for gradient in gradients:
        parameter.grad = gradient.clone()
        optimizer.step()
    return parameter.tolist()


torch.manual_seed(0)
start = torch.randn(37)
gradients = torch.randn(6, 37) * torch.logspace(0, -2, 6).unsqueeze(1)
cases = [{"block": block, "values": optimized(block, start, gradients)} for block in BLOCKS]
Path(sys.argv[1]).write_text(json.dumps({"start": start.tolist(), "gradients": gradients.tolist(), "cases": cases}))
