"""Each of these fails or diverges under PyTorch's class. Two ranks must give the weights of one plain process."""

import pytest
import torch
import torch.distributed as dist
from models import Mlp, batch, weights
from ranks import Unwrapped, alone, run
from torch import nn
from torch.utils.checkpoint import checkpoint

from trainer_ddp import DistributedDataParallel


class Unused(Mlp):
    def forward(self, x, step, rank):
        return self.head(self.first(x))


class Routed(Mlp):
    def forward(self, x, step, rank):
        return self.head(self.first(x) if (step + rank) % 3 else self.second(x))


class OneRankOnly(Mlp):
    def forward(self, x, step, rank):
        return self.head(self.second(x) if step == 3 and rank == 1 else self.first(x))


class Plain(Mlp):
    def forward(self, x, step, rank):
        return super().forward(x)


class Normalized(Plain):
    def __init__(self):
        super().__init__()
        self.second = nn.BatchNorm1d(4)


class Reentrant(Mlp):
    """A layer is used in several segments and outside them, and in more of them as time goes on."""

    def forward(self, x, step, rank):
        x = self.first(x)
        for _ in range(1 + (step + rank) % 3):
            x = checkpoint(lambda x: self.second(self.first(x)).tanh(), x, use_reentrant=True)
        return self.head(x)


class Opaque:
    def __init__(self, value):
        self.value = value


class HiddenOutput(Mlp):
    """The wrapper cannot see the result, and the first gradient comes from an inner pass."""

    def forward(self, x, step, rank):
        return Opaque(checkpoint(lambda x: self.head(self.second(x)), self.first(x), use_reentrant=True))


class Unfreezing(Plain):
    def __init__(self):
        super().__init__()
        self.first.requires_grad_(False)

    def forward(self, x, step, rank):
        self.first.requires_grad_(step >= 2)
        self.second.requires_grad_(step != 4)
        return super().forward(x, step, rank)


class Sparse(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(10, 3, sparse=True)
        self.tall = nn.Embedding(5000, 3)

    def forward(self, x, step, rank):
        indices = (x.abs() * 3).long().clamp(max=9)
        return self.tall(indices) + (self.table(indices) if step + rank != 2 else 0)


def once(model, x, *when):
    yield model(x, *when).square().mean()


def several_forwards(model, x, *when):
    yield (model(x, *when) * model(x + 1, *when)).mean()


def two_losses(model, x, *when):
    output = model(x, *when)
    yield output.square().mean()
    yield output.mean()


def forwards_then_backwards(model, x, *when):
    yield from [model(x, *when).mean(), model(-x, *when).square().mean()]


def outside_forward(model, x, *when):
    yield model(x, *when).mean() + model.module.second.weight.square().sum() + model.module.first(x).mean()


def gradient_penalty(model, x, *when):
    x = x.clone().requires_grad_()
    output = model(x, *when)
    (gradient,) = torch.autograd.grad(output.sum(), x, create_graph=True)
    yield output.mean() + gradient.square().mean()


def opaque(model, x, *when):
    yield model(x, *when).value.square().mean()


def dropped_forward(model, x, step, rank):
    if rank == 0:
        model(x, step, rank)
    yield from once(model, x, step, rank)


def train(wrap, make, losses, ranks):
    model = wrap(make())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    has_gradient = []
    for step in range(6):
        optimizer.zero_grad()
        for rank in ranks:
            for loss in losses(model, batch(step, rank), step, rank):
                (loss / len(ranks)).backward(retain_graph=True)
        has_gradient.append([parameter.grad is not None for parameter in model.parameters()])
        optimizer.step()
    return weights(model), has_gradient


CASES = [
    (Unused, once),
    (Routed, once),
    (OneRankOnly, once),
    (Plain, several_forwards),
    (Plain, two_losses),
    (Routed, forwards_then_backwards),
    (Normalized, several_forwards),
    (Reentrant, once),
    (HiddenOutput, opaque),
    (Unused, outside_forward),
    (Plain, gradient_penalty),
    (Plain, dropped_forward),
    (Unfreezing, once),
    (Sparse, once),
]
OPTIONS = [
    {},
    {"find_unused_parameters": True, "bucket_cap_mb": 1e-5},
    {"static_graph": True, "gradient_as_bucket_view": True, "bucket_cap_mb": 1e-5},
    {"skip_all_reduce_unused_params": True},
]


@pytest.mark.parametrize(("make", "losses"), CASES)
def test_two_ranks_give_the_weights_of_one_process(make, losses):
    def with_each_option(rank):
        results = []
        for options in OPTIONS:
            torch.manual_seed(0)
            results.append(train(lambda module, o=options: DistributedDataParallel(module, **o), make, losses, [rank]))
        return results

    expected, expected_gradients = alone(lambda: train(Unwrapped, make, losses, [0, 1]))
    first, second = run(with_each_option).results
    for (own, has_gradient), (other, _) in zip(first, second, strict=True):
        torch.testing.assert_close(own, expected)
        torch.testing.assert_close(own, other, rtol=0, atol=0)
        assert has_gradient == expected_gradients


def test_three_ranks_give_the_weights_of_one_process():
    expected, _ = alone(lambda: train(Unwrapped, Routed, once, [0, 1, 2]))
    for own, _ in run(lambda rank: train(DistributedDataParallel, Routed, once, [rank]), ranks=3).results:
        torch.testing.assert_close(own, expected)


def test_a_gan_of_two_wrapped_models():
    def train_gan(wrap, ranks):
        generator, critic = wrap(Routed(), bucket_cap_mb=1e-5), wrap(Routed(), bucket_cap_mb=1e-5)
        optimizers = [torch.optim.SGD(model.parameters(), lr=0.1) for model in (critic, generator)]
        for step in range(24):
            is_generators = step % 6 == 5
            optimizers[is_generators].zero_grad()
            for rank in ranks:
                fake = generator(batch(step, rank), step, rank).expand(-1, 4)
                if is_generators:
                    loss = -critic(fake, step, rank).tanh().mean()
                else:
                    loss = (critic(fake.detach(), step, rank) - critic(batch(step, rank), step, rank)).tanh().mean()
                (loss / len(ranks)).backward()
            optimizers[is_generators].step()
        return weights(generator), weights(critic)

    job = run(lambda rank: train_gan(DistributedDataParallel, [rank]))
    torch.testing.assert_close(job.results[1], alone(lambda: train_gan(Unwrapped, [0, 1])))
    assert "warning" not in job.output


def test_one_rank_may_evaluate_alone():
    def evaluate_on_rank_0(rank):
        model = DistributedDataParallel(Normalized())
        for step in range(3):
            model.train()(batch(step, rank), step, rank).mean().backward()
            if rank == 0:
                with torch.no_grad():
                    model.eval()(batch(step, rank), step, rank)
        dist.barrier()
        return model.state_dict()

    torch.testing.assert_close(*run(evaluate_on_rank_0).results, rtol=0, atol=0)


def test_training_continues_after_a_failed_pass():
    class Flaky(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, fails):
            ctx.fails = fails
            return x.clone()

        @staticmethod
        def backward(ctx, gradient):
            if ctx.fails:
                raise MemoryError
            return gradient, None

    class Failing(Mlp):
        def forward(self, x, step):
            if step == 1:
                raise MemoryError
            return self.head(Flaky.apply(self.second(self.first(x)), step == 3))

    def skip_failures(wrap, ranks):
        model = wrap(Failing(), bucket_cap_mb=1e-5)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for step in range(6):
            optimizer.zero_grad()
            try:
                for rank in ranks:
                    (model(batch(step, rank), step).mean() / len(ranks)).backward()
            except MemoryError:
                continue
            optimizer.step()
        return weights(model)

    expected = alone(lambda: skip_failures(Unwrapped, [0, 1]))
    torch.testing.assert_close(run(lambda rank: skip_failures(DistributedDataParallel, [rank])).results[1], expected)
