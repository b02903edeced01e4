"""The DDP tests that come in PyTorch's package, on two CPU ranks over Gloo.

Most of them ask for GPUs only to put a model there. Here their requests for a GPU are redirected to the CPU.
"""

import functools
import inspect
import os
import re
import tempfile
from pathlib import Path
from unittest import mock

import torch
from ranks import run
from torch.nn.parallel import DistributedDataParallel as TorchDdp

import trainer_ddp


@functools.cache
def suite():
    os.environ.update(BACKEND="gloo", WORLD_SIZE="2")
    from torch.testing._internal import common_distributed

    with mock.patch.multiple(
        common_distributed, skip_if_lt_x_gpu=lambda *_, **__: lambda f: f, skip_if_no_gpu=lambda f: f
    ):
        from torch.testing._internal.distributed import distributed_test as theirs

    class Suite(theirs.TestDistBackend, theirs.DistributedTest._DistTestBase):
        pass

    return Suite


def _uses_ddp(name, depth=3):
    method = inspect.unwrap(getattr(suite(), name, None) or (lambda: None))
    source = inspect.getsource(method) if inspect.isfunction(method) else ""
    helpers = set(re.findall(r"self\.(_\w+)\(", source)) if depth else ()
    return "DistributedDataParallel(" in source or any(_uses_ddp(helper, depth - 1) for helper in helpers)


def ddp_tests():
    too_slow = "test_ddp_uneven_inputs"  # It convolves images of 1000 by 1000 pixels with 256 filters.
    return [name for name in dir(suite()) if name.startswith("test_") and name != too_slow and _uses_ddp(name)]


def _on_cpu(device):
    is_gpu = type(device) is int or (isinstance(device, str | torch.device) and str(device).startswith("cuda"))
    return "cpu" if is_gpu else device


class _NoGpus(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = {key: _on_cpu(value) if key == "device" else value for key, value in (kwargs or {}).items()}
        if function is torch.Tensor.cuda:
            return args[0].clone()
        if function is torch.Tensor.to and len(args) > 1:
            args = (args[0], _on_cpu(args[1]), *args[2:])
        elif function is torch._C._nn._parse_to and args:
            args = (_on_cpu(args[0]), *args[1:])
        return function(*args, **kwargs)


def _without_device_ids(constructor):
    def construct(self, module, *args, **kwargs):
        kwargs = {key: value for key, value in kwargs.items() if key not in ("device_ids", "output_device")}
        constructor(self, module, *args, **kwargs)

    return construct


def failure_of(name, installed):
    """The test's output if it fails, or None if it passes."""

    def one_rank(rank):
        if installed:
            trainer_ddp.install()
        TorchDdp.__init__ = _without_device_ids(TorchDdp.__init__)
        for function in ("set_device", "synchronize", "current_device"):
            setattr(torch.cuda, function, lambda *_, **__: 0)
        torch.nn.Module.cuda = lambda module, *_, **__: module
        test = suite()(name)
        test.rank, test.file_name = rank, str(Path(folder) / "second_store")
        method = getattr(test, name)
        assert not getattr(method, "__unittest_skip__", False)
        with _NoGpus():
            method()
        torch.distributed.barrier()

    suite()
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, TEMP_DIR=folder):
        for part in ("barrier", "test_dir"):
            (Path(folder) / part).mkdir()
        try:
            run(one_rank, timeout=30)
        except AssertionError as error:
            return str(error)
    return None
