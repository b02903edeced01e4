"""Mistakes that only several ranks can make."""

import time

import pytest
import torch
import torch.distributed as dist
from models import Mlp, batch, squared, train
from ranks import line_of, run
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks.debugging_hooks import noop_hook

from trainer_ddp import DistributedDataParallel, FindingError


def test_replicas_that_differ():
    def scenario(rank):
        model = DistributedDataParallel(Mlp())
        optimizer = torch.optim.SGD(model.parameters(), lr=0.2 if rank == 2 else 0.1)
        return train(model, rank, 12, optimizer=optimizer).findings

    job = run(scenario, ranks=3)
    assert job.shown == ["warning[replicas-differ]"]
    assert job.results[0][0].ranks == (2,)


def test_replicas_that_differ_since_the_forward_pass_writes():
    class Drifting(Mlp):
        def forward(self, x):
            self.first.bias.data += 0.01 * x.mean(0)
            return super().forward(x)

    [finding] = run(lambda rank: train(DistributedDataParallel(Drifting()), rank).findings).results[0]
    assert finding.code == "replicas-differ"
    assert "the forward pass writes to it" in str(finding)


def test_replicas_may_differ_under_a_hook_that_keeps_gradients_local():
    def scenario(rank):
        model = DistributedDataParallel(Mlp())
        model.register_comm_hook(None, noop_hook)
        return train(model, rank, 12).findings

    assert run(scenario).results == [[], []]


def test_a_layer_that_is_replaced_after_wrapping():
    def scenario(rank):
        model = DistributedDataParallel(Mlp())
        model.module.head = nn.Linear(4, 1)
        return train(model, rank, 30).findings

    [finding] = run(scenario).results[0]
    assert (finding.code, finding.parameters) == ("unregistered-state", ("head.bias", "head.weight"))


def test_models_that_differ_from_the_start():
    def scenario(rank):
        with pytest.raises(FindingError, match=r"`weight` is Float \[1, 4\] on rank 0, but Float \[2, 4\] on rank 1"):
            DistributedDataParallel(nn.Linear(4, 1 + rank))

    run(scenario)


def test_ranks_in_the_passes_of_different_models():
    def scenario(rank):
        models = [DistributedDataParallel(Mlp()), DistributedDataParallel(nn.Linear(4, 1))]
        with pytest.raises(FindingError, match="rank 1 is in wrapped model 2, `Linear`"):
            train(models[rank], rank)

    run(scenario)


class WithMethod(Mlp):
    def loss(self, x):
        return self.head(self.second(self.first(x))).square().mean()


def bypass(model, x):
    return model.module.loss(x)


def bypass_as_well(model, x):
    squared(model, x).backward()
    return model.module.loss(x)


@pytest.mark.parametrize("loss_fn", [bypass, bypass_as_well])
def test_a_forward_pass_that_bypasses_the_wrapper(loss_fn):
    job = run(lambda rank: train(DistributedDataParallel(WithMethod()), rank, 12, loss_fn).findings)
    assert job.shown == ["warning[wrapper-bypassed]"]
    for [finding] in job.results:
        assert (finding.file, finding.line) == (__file__, line_of(loss_fn, ".module.loss"))


def test_a_bypass_whose_gradients_are_dropped_is_healthy():
    def scenario(rank):
        model = DistributedDataParallel(Mlp())
        for _ in range(4):
            for step in range(5 * rank):
                squared(model.module, batch(step, rank)).backward()
            train(model, rank, 3)
        return model.findings

    assert run(scenario).results == [[], []]


def test_an_earlier_wrapper_of_the_same_module_stays_silent():
    def scenario(rank):
        earlier = train(DistributedDataParallel(Mlp()), rank)
        return train(DistributedDataParallel(earlier.module), rank, 12).findings + earlier.findings

    assert run(scenario).results == [[], []]


def test_a_rank_that_waits_in_another_collective():
    def scenario(rank):
        model = DistributedDataParallel(Mlp(), strict=True)
        if rank == 1:
            train(model, rank, 3)
            dist.all_reduce(torch.ones(1), async_op=True)
            time.sleep(15)  # here
            return None
        with pytest.raises(FindingError) as raised:
            train(model, rank, 4)
        return raised.value.findings

    [finding] = run(scenario).results[0]
    assert finding.message == "rank 1 has left the loop, and waits in another collective"
    assert (finding.code, finding.ranks, finding.line) == ("rank-stalled", (1,), line_of(scenario, "# here"))


@pytest.mark.parametrize(("stall_timeout", "shown"), [(None, []), (3, ["warning[rank-stalled]"])])
def test_training_continues_after_a_wait(stall_timeout, shown):
    def scenario(rank):
        model = train(DistributedDataParallel(Mlp(), stall_timeout=stall_timeout), rank, 2)
        time.sleep(8 if rank == 2 else 0)
        return train(model, rank, 2).state_dict()

    job = run(scenario, ranks=3)
    assert job.shown == shown
    assert ("rank 2 has left the loop, or is stuck" in job.output) == bool(shown)
    torch.testing.assert_close(job.results[0], job.results[2], rtol=0, atol=0)
