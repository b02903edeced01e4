"""A GAN in one module, with a backward pass for each of its two losses. Run it with `torchrun --nproc-per-node 2`."""

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.functional import softplus

from trainer_ddp import DistributedDataParallel


class Gan(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.generator = nn.Linear(1, 1)
        self.discriminator = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 1))

    def forward(self, noise: torch.Tensor, real: torch.Tensor | None = None) -> torch.Tensor:
        """The discriminator's loss if there are real samples, otherwise the generator's."""
        fake = self.generator(noise)
        if real is None:
            return softplus(-self.discriminator(fake)).mean()
        return softplus(-self.discriminator(real)).mean() + softplus(self.discriminator(fake.detach())).mean()


dist.init_process_group("gloo")
rank, ranks = dist.get_rank(), dist.get_world_size()
torch.manual_seed(0)
gan = Gan()
model = DistributedDataParallel(gan)
discriminator_optimizer = torch.optim.SGD(gan.discriminator.parameters(), lr=0.3)
generator_optimizer = torch.optim.SGD(gan.generator.parameters(), lr=0.05)

for _ in range(200):
    noise = torch.randn(64, 1)[rank::ranks]
    real = (2 + 0.5 * torch.randn(64, 1))[rank::ranks]
    discriminator_optimizer.zero_grad()
    model(noise, real).backward()
    discriminator_optimizer.step()
    generator_optimizer.zero_grad()
    model(noise).backward()
    generator_optimizer.step()

if rank == 0:
    print(f"final mean {gan.generator.bias.item():.4f}, of data whose mean is 2")
dist.destroy_process_group()
