"""optimizers.py BLOCKS OUTPUT: runs PyTorch's optimizer for each block of the JSON list on the same gradients."""

import json
import sys

import torch
from safetensors.torch import save_file

TYPES = {
    name.lower(): getattr(torch.optim, name) for name in ("SGD", "Adam", "AdamW", "Adagrad", "Adadelta", "RMSprop")
}

torch.manual_seed(0)
tensors = {"start": torch.randn(37), "gradients": torch.randn(6, 37) * torch.logspace(0, -2, 6).unsqueeze(1)}
for index, block in enumerate(json.loads(sys.argv[1])):
    parameter = tensors["start"].clone()
    optimizer = TYPES[block.pop("type")]([parameter], **block)
    for gradient in tensors["gradients"]:
        parameter.grad = gradient.clone()
        optimizer.step()
    tensors[str(index)] = parameter
save_file(tensors, sys.argv[2])
