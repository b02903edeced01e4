"""`diagnose` reports the same mistakes as the wrapper, and leaves the model unchanged."""

import copy

import pytest
import torch
from faulty_models import MISTAKES, Overwrites, assert_reported
from healthy_models import LowRank
from models import Mlp, some_batches, squared
from ranks import alone
from torch import nn

from trainer_ddp import diagnose


@pytest.mark.parametrize(("make", "code", "text"), MISTAKES)
def test_diagnose_reports_a_mistake(make, code, text):
    assert_reported(alone(lambda: diagnose(make(), squared, some_batches())), make, code, text)


def test_diagnose_names_both_operations_of_an_overwrite():
    findings = alone(lambda: diagnose(Overwrites(), squared, some_batches()))
    assert_reported(findings, Overwrites, "modified-in-place", "the gradient of `sigmoid`")


def test_diagnose_leaves_the_model_as_it_was():
    def scenario():
        model = nn.Sequential(nn.Dropout(), nn.BatchNorm1d(4), LowRank()).eval()
        batches = some_batches()
        squared(model, batches[0]).backward()

        def state():
            return copy.deepcopy([model.state_dict(), [p.grad for p in model.parameters()], torch.get_rng_state()])

        before = state()
        codes = [finding.code for finding in diagnose(model, squared, batches)]
        return before, state(), codes, [part.training for part in model.modules()]

    before, after, codes, modes = alone(scenario)
    torch.testing.assert_close(after, before, rtol=0, atol=0)
    assert codes == ["stateful-forward"]
    assert not any(modes)


def test_diagnose_propagates_the_models_exception():
    def scenario():
        with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
            diagnose(Mlp(), squared, [torch.ones(2, 3)])
        return [finding.code for finding in diagnose(Mlp(), lambda model, x: model(x), some_batches())]

    assert alone(scenario) == ["invalid-loss"]
