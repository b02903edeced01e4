"""The wrapper reports each mistake once, with its line. A healthy model gets no warning."""

import sys
import warnings

import pytest
import torch
import torch.distributed as dist
from faulty_models import MISTAKES, Detached, Leftover, Logarithm, SoftmaxTwice, assert_reported
from healthy_models import HEALTHY, LowRank
from models import Mlp, batch, some_batches, squared, train
from ranks import DEVICE, line_of, run
from torch import nn
from torch.nn import functional
from tqdm import tqdm

from trainer_ddp import DistributedDataParallel, FindingError, diagnose


def train_and_evaluate(module, rank, **options):
    model = train(DistributedDataParallel(module, **options), rank, steps=60)
    with torch.no_grad():
        model.eval()(batch(0, rank))
    dist.barrier()
    return model.findings


@pytest.mark.parametrize(("make", "code", "text"), MISTAKES)
def test_the_wrapper_reports_a_mistake(make, code, text):
    job = run(lambda rank: train_and_evaluate(make(), rank))
    assert job.shown == [f"warning[{code}]"]
    for findings in job.results:
        assert_reported(findings, make, code, text)


@pytest.mark.parametrize(("make", "code", "text"), MISTAKES)
def test_strict_raises(make, code, text):
    def scenario(rank):
        with pytest.raises(FindingError) as raised:
            train_and_evaluate(make(), rank, strict=True)
        return raised.value.findings

    for [finding] in run(scenario).results:
        assert (finding.severity, finding.code) == ("error", code)


@pytest.mark.parametrize("make", HEALTHY)
def test_a_healthy_model_gets_no_message(make):
    job = run(lambda rank: train_and_evaluate(make(), rank, strict=True) + diagnose(make(), squared, some_batches()))
    assert job.results == [[], []]
    assert job.shown == []


def test_long_accumulation_does_not_trigger_zero_gradients():
    def scenario(rank):
        model = DistributedDataParallel(LowRank())
        optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
        for step in range(130):
            squared(model, batch(step, rank)).backward()
            if step % 64 == 63:
                optimizer.step()
                optimizer.zero_grad()
        return model.check()

    assert run(scenario).results == [[], []]


def test_a_parameter_outside_all_optimizers_is_not_reported():
    def scenario(rank):
        model = DistributedDataParallel(Detached())
        trained = [*model.module.second.parameters(), *model.module.head.parameters()]
        return train(model, rank, 30, optimizer=torch.optim.SGD(trained, lr=0.1)).check()

    assert run(scenario).results == [[], []]


def test_a_cut_is_reported_without_an_optimizer():
    def scenario(rank):
        model = DistributedDataParallel(Detached())
        for step in range(12):
            squared(model, batch(step, rank)).backward()
        return model.findings

    assert run(scenario).results[0][0].parameters == ("first.weight", "first.bias")


def test_a_cut_in_the_loop_is_reported():
    def loss_of_probe(model, x):
        features = model(x).detach()
        return (features * torch.ones(1, requires_grad=True)).sum()

    [finding] = run(lambda rank: train(DistributedDataParallel(Mlp()), rank, 4, loss_of_probe).findings).results[0]
    assert (finding.code, finding.line) == ("disconnected-parameters", line_of(loss_of_probe, "detach"))


def test_a_cut_is_reported_when_its_parameters_are_unfrozen():
    def scenario(rank):
        module = Detached()
        module.first.requires_grad_(False)
        model = train(DistributedDataParallel(module), rank, 25)
        before = model.findings
        module.first.requires_grad_(True)
        return before, train(model, rank, 4).findings

    before, after = run(scenario).results[0]
    assert before == []
    assert_reported(after, Detached, "disconnected-parameters", "`detach`")


def test_the_options_silence_a_finding():
    def scenario(rank):
        allowed = train_and_evaluate(Leftover(), rank, allow=["old"], strict=True)
        return allowed + train_and_evaluate(SoftmaxTwice(), rank, ignore=["softmax-before-loss"], strict=True)

    assert run(scenario).results == [[], []]


def test_a_finding_survives_warning_filters_and_a_progress_bar():
    def scenario(rank):
        warnings.simplefilter("ignore")
        model = DistributedDataParallel(Detached())
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for _ in tqdm(range(4), file=sys.stderr, mininterval=0, disable=rank != 0):
            train(model, rank, 1, optimizer=optimizer)
        return model.findings

    job = run(scenario)
    assert f"\n{job.results[0][0]}\n" in job.output


@pytest.mark.parametrize("half", [False, True])
def test_a_nan_is_traced_to_its_rank_without_side_effects(half):
    class Rare(Mlp):
        def __init__(self):
            super().__init__()
            self.norm = nn.BatchNorm1d(4)
            self.log = Logarithm()

        def forward(self, x, sign):
            return super().forward(self.norm(functional.dropout(x, 0.1))) * self.log(torch.tensor(sign))

    def scenario(rank):
        model = DistributedDataParallel(Rare(), ignore=["stateful-forward"])
        for step in range(8):
            with torch.autocast(DEVICE, torch.float16, enabled=half):
                loss = model(batch(step, rank), -2.0 if (step, rank) == (5, 1) else 2.0).mean()
            state = torch.get_rng_state()
            model.zero_grad()
            loss.backward()
            assert torch.equal(state, torch.get_rng_state())
        assert model.module.norm.num_batches_tracked == 8
        return model.findings

    job = run(scenario)
    [finding] = job.results[0]
    assert job.shown == ["warning[non-finite]"]
    assert (finding.message, finding.ranks) == ("the model's result is not finite in step 6", (1,))
    assert finding.line == line_of(Logarithm, "# here")


def test_a_nan_in_the_loss_is_not_blamed_on_the_model():
    job = run(
        lambda rank: train(DistributedDataParallel(Mlp()), rank, 1, lambda m, x: (-m(x).abs()).sqrt().sum()).findings
    )
    assert "look at the loss" in str(job.results[0][0])
