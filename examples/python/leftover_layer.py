"""A model with a layer that `forward` never calls. Run it with `torchrun --nproc-per-node 2`."""

import torch
import torch.distributed as dist
from torch import nn

from trainer_ddp import DistributedDataParallel


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.input_proj = nn.Linear(8, 8)
        self.encoder = nn.Linear(8, 16)
        self.head = nn.Linear(16, 2)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.head(self.encoder(features).relu())
        return logits


dist.init_process_group("gloo")
rank, ranks = dist.get_rank(), dist.get_world_size()
torch.manual_seed(0)
model = DistributedDataParallel(Classifier())
optimizer = torch.optim.SGD(model.parameters(), lr=0.5)

for _ in range(30):
    features = torch.randn(16, 8)[rank::ranks]
    loss = nn.functional.cross_entropy(model(features), (features[:, 0] > 0).long())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

if rank == 0:
    print(f"final loss {loss:.4f}")
dist.destroy_process_group()
