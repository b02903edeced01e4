"""Where PyTorch's class works, ours gives the same results."""

import copy
import gc
import inspect
import io
import weakref

import pytest
import torch
import torch.distributed as dist
from models import Mlp, batch, squared, train, weights
from ranks import DEVICE, alone, run
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook
from torch.distributed.algorithms.join import Join
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.nn.parallel import DistributedDataParallel as TorchDdp

import trainer_ddp
from trainer_ddp import DistributedDataParallel


def assert_same_as_pytorch(scenario, ranks=2):
    """`scenario(wrap, rank)` returns tensors."""

    def both(rank):
        results = []
        for wrap in (TorchDdp, DistributedDataParallel):
            torch.manual_seed(rank)
            results.append(scenario(wrap, rank))
        return results

    job = run(both, ranks)
    for theirs, ours in job.results:
        torch.testing.assert_close(ours, theirs, **({"rtol": 0, "atol": 0} if ranks <= 2 else {}))
    assert "warning[" not in job.output
    return job


def with_batch_norm():
    return nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout(0.2), nn.Linear(4, 1))


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("options", [{}, {"broadcast_buffers": False}, {"gradient_as_bucket_view": True}])
def test_the_state_dict(ranks, options):
    def scenario(wrap, rank):
        model = train(wrap(with_batch_norm(), **options), rank)
        with torch.no_grad():
            return model.eval()(batch(0, 0)), model.state_dict()

    assert_same_as_pytorch(scenario, ranks)


def test_positional_arguments():
    def scenario(wrap, rank):
        model = wrap(
            with_batch_norm(), [0] if DEVICE == "cuda" else None, None, 0, False, False, dist.new_group([0, 1])
        )
        return train(model, rank, 2).state_dict()

    job = assert_same_as_pytorch(scenario)
    assert not torch.equal(*(ours["module.0.weight"] for _, ours in job.results))


def test_no_sync():
    def scenario(wrap, rank):
        model = wrap(Mlp())
        with model.no_sync():
            squared(model, batch(0, rank)).backward()
        local = model.module.head.weight.grad.clone()
        squared(model, batch(1, rank)).backward()
        return local, [parameter.grad for parameter in model.parameters()]

    job = assert_same_as_pytorch(scenario)
    assert not torch.equal(*(ours[0] for _, ours in job.results))


def test_the_scripts_own_gradient_hooks_still_run():
    def scenario(wrap, rank):
        module = Mlp()
        module.first.weight.register_hook(lambda gradient: gradient.clamp(-0.01, 0.01))
        model = wrap(module)
        module.head.weight.register_hook(lambda gradient: gradient * 2)
        return weights(train(model, rank))

    assert_same_as_pytorch(scenario)


def test_ignored_parameters_stay_local():
    def scenario(wrap, rank):
        module = Mlp()
        wrap._set_params_and_buffers_to_ignore_for_model(module, ["head.weight"])
        return weights(train(wrap(module), rank))

    assert_same_as_pytorch(scenario)


@pytest.mark.parametrize("name", ["fp16", "power_sgd", "own"])
def test_communication_hooks(name):
    def scenario(wrap, rank):
        def own(calls, bucket):
            calls.append(len(bucket.parameters()))
            return dist.all_reduce(bucket.buffer().sign(), async_op=True).get_future().then(lambda f: f.value()[0])

        model = wrap(Mlp())
        state, hook = {
            "fp16": (None, default_hooks.fp16_compress_hook),
            "power_sgd": (powerSGD_hook.PowerSGDState(None, start_powerSGD_iter=2), powerSGD_hook.powerSGD_hook),
            "own": ([], own),
        }[name]
        model.register_comm_hook(state, hook)
        return weights(train(model, rank)), state if name == "own" else None

    assert_same_as_pytorch(scenario)


def test_buckets_are_reduced_during_the_backward_pass():
    def events_of_a_step(rank):
        events = []

        def hook(_, bucket):
            events.append("bucket")
            return default_hooks.allreduce_hook(None, bucket)

        module = Mlp()
        module.unused = nn.Linear(4, 4)
        module.first.weight.register_hook(lambda _: events.append("first layer"))
        model = DistributedDataParallel(module, bucket_cap_mb=1e-6)
        model.register_comm_hook(None, hook)
        train(model, rank, steps=1)
        return events

    events = run(events_of_a_step).results[0]
    assert events.index("first layer") >= 6  # The buckets of the two later layers and the unused one went first.


def test_autocast_with_a_scaler_that_overflows():
    def scenario(wrap, rank):
        model = wrap(Mlp())
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        scaler = torch.amp.GradScaler(DEVICE, init_scale=2.0**22)
        for step in range(14):
            optimizer.zero_grad()
            with torch.autocast(DEVICE, torch.float16):
                loss = squared(model, batch(step, rank))
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
        assert 2**10 < scaler.get_scale() < 2**20
        return weights(model)

    assert_same_as_pytorch(scenario)


@pytest.mark.parametrize("divide", [True, False])
@pytest.mark.parametrize("steps", [(2, 5, 4), (3, 0, 3)])
def test_join(divide, steps):
    def scenario(wrap, rank):
        model = wrap(Mlp())
        with model.join(divide_by_initial_world_size=divide):
            train(model, rank, steps[rank])
        return weights(model)

    assert_same_as_pytorch(scenario, ranks=3)


def test_join_with_a_sharded_optimizer():
    def scenario(wrap, rank):
        model = wrap(Mlp())
        optimizer = ZeroRedundancyOptimizer(model.parameters(), torch.optim.SGD, lr=0.1)
        with Join([model, optimizer]):
            train(model, rank, 3 + 2 * rank, optimizer=optimizer)
        return weights(model)

    def ours(rank):
        return scenario(DistributedDataParallel, rank)

    torch.testing.assert_close(*run(ours).results, rtol=0, atol=0)


def test_join_with_two_models():
    def scenario(rank):
        models = [DistributedDataParallel(with_batch_norm()), DistributedDataParallel(Mlp())]
        with Join(models):
            for _ in range(1 + 2 * rank):
                train(models[1], rank, 2)
                train(models[0], rank, 1)
        return [model.state_dict() for model in models]

    torch.testing.assert_close(*run(scenario).results, rtol=0, atol=0)


def test_join_can_throw_on_all_ranks():
    def scenario(rank):
        model = DistributedDataParallel(Mlp())
        with pytest.raises(RuntimeError, match="exhausted"), model.join(throw_on_early_termination=True):
            train(model, rank, 2 + rank)

    run(scenario)


def test_pickling_and_copying():
    def scenario(wrap, rank):
        file = io.BytesIO()
        model = train(wrap(Mlp()), rank)
        torch.save(model, file)
        loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
        assert type(loaded) is wrap
        return weights(train(loaded, rank)), weights(train(copy.deepcopy(model), rank, 2))

    assert_same_as_pytorch(scenario)


def test_a_copy_for_evaluation_on_one_rank():
    def scenario(rank):
        model = DistributedDataParallel(Mlp())
        if rank == 0:
            with torch.no_grad():
                copy.deepcopy(model).eval()(batch(0, 0))
        return weights(train(DistributedDataParallel(Mlp()), rank))

    torch.testing.assert_close(*run(scenario).results, rtol=0, atol=0)


@pytest.mark.parametrize("compiles_wrapper", [True, False])
def test_torch_compile(compiles_wrapper):
    def scenario(wrap, rank):
        graphs = []

        def backend(graph, inputs):
            graphs.append(graph)
            return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

        torch.compiler.reset()
        module = Mlp()
        model = (
            torch.compile(wrap(module), backend=backend)
            if compiles_wrapper
            else wrap(torch.compile(module, backend=backend))
        )
        train(model, rank, 22)
        with torch.inference_mode():
            return weights(module), model.eval()(batch(0, rank)), len(graphs)

    assert_same_as_pytorch(scenario)


def test_without_a_process_group():
    def scenario():
        module = Mlp()
        expected = weights(train(copy.deepcopy(module), 0))
        model = copy.deepcopy(DistributedDataParallel(module))
        assert isinstance(model, TorchDdp)
        return weights(train(model, 0)), expected

    torch.testing.assert_close(*alone(scenario), rtol=0, atol=0)


def test_a_dropped_wrapper_frees_the_model_and_leaves_no_hook():
    def scenario(rank):
        module = Mlp()
        train(DistributedDataParallel(module), rank, 4)
        gc.collect()
        train(module, rank, 2 + 5 * rank)
        weight = weakref.ref(module.head.weight)
        del module
        gc.collect()
        return weight() is None

    job = run(scenario)
    assert job.results == [True, True]
    assert job.shown == []


def test_average_buffers():
    def scenario(rank):
        model = DistributedDataParallel(nn.BatchNorm1d(4, momentum=1), average_buffers=True)
        squared(model, batch(0, rank)).backward()
        return model.module.running_mean, torch.cat([batch(0, 0), batch(0, 1)]).mean(0)

    torch.testing.assert_close(*run(scenario).results[1])


@pytest.mark.skipif("bucket_cap_mb_list" not in inspect.signature(TorchDdp).parameters, reason="needs a later PyTorch")
def test_bucket_sizes_can_be_listed():
    def sizes_of_buckets(rank):
        def hook(sizes, bucket):
            sizes.append(bucket.buffer().numel() >> 18)
            return default_hooks.allreduce_hook(None, bucket)

        module = nn.Sequential(*(nn.Linear(512, 512, bias=False) for _ in range(5)))
        model = DistributedDataParallel(module, bucket_cap_mb_list=[1, 2])
        model.register_comm_hook(sizes := [], hook)
        model(torch.ones(512)).sum().backward()
        return sizes

    assert run(sizes_of_buckets).results[0] == [1, 2, 2]


def test_install():
    class Theirs(TorchDdp):
        pass

    def scenario(rank):
        trainer_ddp.install(strict=True)
        installed, subclass = TorchDdp(Mlp()), Theirs(Mlp())
        trainer_ddp.uninstall()
        return type(installed), installed._settings.strict, type(subclass) is Theirs, type(TorchDdp(Mlp()))

    job = run(scenario, ranks=1)
    assert job.results == [(DistributedDataParallel, True, True, TorchDdp)]
    assert "Theirs` derives from PyTorch's class" in job.output


def delayed(module):
    named = list(module.named_parameters())
    return DistributedDataParallel(
        module, delay_all_reduce_named_params=named[:1], param_to_hook_all_reduce=named[1][1]
    )


@pytest.mark.parametrize(
    ("action", "error", "text"),
    [
        (delayed, NotImplementedError, "`delay_all_reduce_named_params`"),
        (lambda m: DistributedDataParallel(m, mixed_precision=object()), NotImplementedError, "`mixed_precision`"),
        (lambda m: DistributedDataParallel(m)._register_fused_optim(), NotImplementedError, "`_register_fused_optim`"),
        (lambda m: DistributedDataParallel(m)._set_sparse_metadata({}), NotImplementedError, "_set_sparse_metadata"),
        (lambda m: DistributedDataParallel(m, strikt=True), TypeError, "strikt"),
        (lambda m: DistributedDataParallel(m, allow="head"), TypeError, r"`allow=\['head'\]`"),
        (lambda m: DistributedDataParallel(m, allow=["haed"]), ValueError, "matches no parameter name"),
        (lambda m: DistributedDataParallel(m, allow=["("]), ValueError, "not a valid regular expression"),
        (lambda m: DistributedDataParallel(m, ignore=["non-finit"]), ValueError, "did you mean `non-finite`"),
        (lambda m: DistributedDataParallel(m, stall_timeout=0), ValueError, "positive"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(action, error, text):
    def scenario():
        with pytest.raises(error, match=text):
            action(Mlp())

    alone(scenario)
