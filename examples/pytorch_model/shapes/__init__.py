"""A torchvision ResNet that classifies shapes. Nothing here depends on trainer."""

import csv
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.utils.data import Dataset
from torchvision.models import resnet18

SHAPES = ["disk", "ring", "square"]


class Drawings(Dataset[dict[str, Any]]):
    """Renders each row of a table with the columns `shape` and `radius` as an image, at a random position."""

    def __init__(self, path: str, size: int = 32, noise: float = 0.1) -> None:
        with Path(path).open(newline="", encoding="utf-8-sig") as file:
            self.rows = list(csv.DictReader(file))
        self.size = size
        self.noise = noise

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        shape, radius = self.rows[index]["shape"], float(self.rows[index]["radius"])
        axis = torch.linspace(-1, 1, self.size)
        offsets = torch.cartesian_prod(axis, axis) - 0.4 * (torch.rand(2) - 0.5)
        distances = offsets.abs().amax(1) if shape == "square" else offsets.norm(dim=1)
        is_inked = (distances < radius) & (distances >= (0.6 * radius if shape == "ring" else 0))
        image = is_inked.view(self.size, self.size) + self.noise * torch.randn(3, self.size, self.size)
        return {"image": image, "label": SHAPES.index(shape)}


class Classifier(nn.Module):
    """A ResNet-18 with group normalization, whose result does not depend on how the rows are batched."""

    def __init__(self, groups: int = 8) -> None:
        super().__init__()
        self.resnet = resnet18(num_classes=len(SHAPES), norm_layer=lambda width: nn.GroupNorm(groups, width))

    def forward(self, image: torch.Tensor, label: torch.Tensor) -> dict[str, Any]:
        logits = self.resnet(image)
        return {
            "loss": nn.functional.cross_entropy(logits, label),
            "metrics": {"accuracy": (logits.argmax(1) == label).float().mean()},
            "shape": [SHAPES[best] for best in logits.argmax(1)],
        }
