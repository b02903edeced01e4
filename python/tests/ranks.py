"""Runs a function on real ranks. Each is a fork of the test process, which itself runs no tensor operation."""

import contextlib
import dataclasses
import datetime
import inspect
import io
import multiprocessing
import os
import pickle
import re
import sys
import tempfile
import time
import traceback
from pathlib import Path

import torch
import torch._dynamo
import torch.distributed as dist

ON_GPU = os.environ.get("TRAINER_TEST_DEVICE") == "cuda"
DEVICE = "cuda" if ON_GPU else "cpu"


@dataclasses.dataclass
class Job:
    results: list
    output: str

    @property
    def shown(self):
        return headlines(self.output)


def headlines(output):
    """Such as "warning[unused-parameters]", for each finding that was printed."""
    return re.findall(r"^((?:note|warning|error)\[[a-z-]+\]):", output, re.MULTILINE)


def nccl_variables(rank):
    """NCCL rejects two ranks on one GPU only within a host, so each rank claims to be a different host."""
    return {"NCCL_HOSTID": f"host{rank}", "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}


def _rank_main(function, rank, ranks, folder, timeout):
    with (folder / "output").open("a") as output:
        os.dup2(output.fileno(), 2)
    sys.stderr = io.TextIOWrapper(io.FileIO(2, "w", closefd=False), write_through=True)
    try:
        torch.set_num_threads(1)
        if ON_GPU:
            os.environ.update(nccl_variables(rank))
            torch.set_default_device("cuda:0")
        if ranks:
            # The file outlives the ranks, as torchrun's store does.
            os.environ["TORCHELASTIC_USE_AGENT_STORE"] = "True"
            store = dist.FileStore(str(folder / "store"), -1)
            waiting = datetime.timedelta(seconds=timeout)
            dist.init_process_group(
                "nccl" if ON_GPU else "gloo", store=store, rank=rank, world_size=ranks, timeout=waiting
            )
        torch.manual_seed(0)
        result = torch.utils._pytree.tree_map_only(torch.Tensor, lambda tensor: tensor.detach().cpu(), function(rank))
        (folder / f"{rank}.pickle").write_bytes(pickle.dumps(result))
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def run(function, ranks=2, timeout=90):
    """Calls `function(rank)` on each rank. With 0 ranks, it calls it once and without a process group."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        context = multiprocessing.get_context("fork")
        processes = [
            context.Process(target=_rank_main, args=(function, rank, ranks, folder, timeout))
            for rank in range(max(ranks, 1))
        ]
        for process in processes:
            process.start()
        deadline = time.monotonic() + 2 * timeout
        while time.monotonic() < deadline and any(process.is_alive() for process in processes):
            if any(process.exitcode for process in processes):
                break
            time.sleep(0.02)
        statuses = [process.exitcode for process in processes]
        for process in processes:
            process.kill()
            process.join()
        output = (folder / "output").read_text()
        assert statuses == [0] * len(processes), output
        return Job([pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in range(len(processes))], output)


def alone(function):
    return run(lambda _: function(), ranks=0).results[0]


def line_of(code, marker):
    """The number of the line in a function or a class that has `marker`."""
    lines, first = inspect.getsourcelines(code)
    return first + next(index for index, line in enumerate(lines) if marker in line)


class Unwrapped(torch.nn.Module):
    """Replaces the wrapper in a reference run of plain PyTorch on one process."""

    def __init__(self, module, **_):
        super().__init__()
        self.module = module

    def forward(self, *inputs, **kwargs):
        return self.module(*inputs, **kwargs)

    def no_sync(self):
        return contextlib.nullcontext()
