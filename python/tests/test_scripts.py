"""Complete scripts under torchrun: the examples, and what happens when a process exits."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import torch
from ranks import headlines

import trainer_ddp

TESTS = Path(__file__).parent
EXAMPLES = TESTS.parents[1] / "examples" / "python"
IMPORT = "from trainer_ddp import DistributedDataParallel"


def torchrun(folder, source, ranks=2):
    script = folder / "script.py"
    script.write_text(source)
    paths = os.pathsep.join(filter(None, [str(TESTS), os.environ.get("PYTHONPATH")]))
    return subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={ranks}", script],
        env={**os.environ, "PYTHONPATH": paths, "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""},
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=300,
    )


@pytest.mark.parametrize(
    ("example", "shown", "line"),
    [
        ("unused_pooler", "note[unused-pretrained]", "self.bert = BertModel(config)"),
        ("leftover_layer", "warning[unused-parameters]", "self.input_proj = nn.Linear(8, 8)"),
        ("detached_decoder", "warning[disconnected-parameters]", "decoded = self.decoder(encoded).detach()"),
        ("gan", "note[conditional-parameters]", "self.generator = nn.Linear(1, 1)"),
        ("batchnorm_twice", "note[stateful-forward]", "model = DistributedDataParallel("),
    ],
)
def test_an_example_trains_to_the_weights_of_one_plain_process(tmp_path, example, shown, line):
    source = (EXAMPLES / f"{example}.py").read_text()
    source += "torch.save(dict(model.named_parameters()), f'{ranks}_{rank}.pt')\n"
    reference = torchrun(tmp_path, source.replace(IMPORT, "from ranks import Unwrapped as DistributedDataParallel"), 1)
    ours = torchrun(tmp_path, source)
    assert (reference.returncode, ours.returncode) == (0, 0), reference.stderr + ours.stderr
    assert headlines(ours.stderr) == [shown]
    assert line in ours.stderr
    for rank in range(2):
        torch.testing.assert_close(torch.load(tmp_path / f"2_{rank}.pt"), torch.load(tmp_path / "1_0.pt"))


@pytest.mark.live
@pytest.mark.parametrize("example", ["unused_pooler", "leftover_layer", "gan"])
def test_an_example_fails_under_pytorchs_class(tmp_path, example):
    source = (EXAMPLES / f"{example}.py").read_text().replace("from trainer_ddp", "from torch.nn.parallel")
    assert "Expected to have finished reduction" in torchrun(tmp_path, source).stderr


@pytest.mark.live
def test_batchnorm_twice_fails_under_pytorchs_class_only_on_the_oldest_version(tmp_path):
    source = (EXAMPLES / "batchnorm_twice.py").read_text().replace("from trainer_ddp", "from torch.nn.parallel")
    result = torchrun(tmp_path, source)
    if torch.__version__.startswith("2.10."):
        assert "modified by an inplace operation" in result.stderr
    else:
        assert result.returncode == 0, result.stderr


def script(body, backend="gloo"):
    header = f"""
        import torch, torch.distributed as dist
        from models import Mlp, train
        {IMPORT}
        dist.init_process_group({backend!r})
        rank = dist.get_rank()
    """
    return textwrap.dedent(header) + textwrap.dedent(body)


@pytest.mark.parametrize("backend", [None, "cpu:gloo"])
def test_a_process_group_that_is_made_twice(tmp_path, backend):
    source = f"""
        train(DistributedDataParallel(Mlp(), strict=True), rank)
        store = dist.PrefixStore("again", dist.group.WORLD.get_group_store())
        dist.destroy_process_group()
        dist.init_process_group({backend!r}, store=store, rank=rank, world_size=2)
        train(DistributedDataParallel(Mlp(), strict=True), rank)
    """
    result = torchrun(tmp_path, script(source, backend))
    assert (result.returncode, headlines(result.stderr)) == (0, []), result.stderr


def test_a_rank_that_has_exited(tmp_path):
    source = """
        model = train(DistributedDataParallel(Mlp()), rank, 3 + rank)
        dist.destroy_process_group()
    """
    result = torchrun(tmp_path, script(source))
    assert result.returncode != 0
    assert "error[rank-stalled]: rank 0 has left the loop, and has exited" in result.stderr
    assert "with model.join():" in result.stderr


@pytest.mark.parametrize("strict", [False, True])
def test_a_short_loop_gets_its_finding_at_the_end(tmp_path, strict):
    source = f"""
        module = Mlp()
        module.old = torch.nn.Linear(4, 4)
        model = train(DistributedDataParallel(module, strict={strict}), rank, 4)
        dist.destroy_process_group()
    """
    result = torchrun(tmp_path, script(source))
    assert headlines(result.stderr) == [f"{'error' if strict else 'warning'}[unused-parameters]"]
    assert (result.returncode != 0) == strict


def test_an_overwrite_is_explained_after_its_traceback(tmp_path):
    source = """
        def loss(model, x):
            probabilities = model(x).sigmoid()
            probabilities *= 2
            return probabilities.sum()

        train(DistributedDataParallel(Mlp()), rank, 1, loss)
    """
    result = torchrun(tmp_path, script(source), ranks=1)
    assert headlines(result.stderr) == ["warning[modified-in-place]"]
    assert "probabilities *= 2\n" in result.stderr.partition("warning[")[2]


def test_the_import_under_another_torch_says_so_in_one_line(tmp_path):
    package = shutil.copytree(Path(trainer_ddp.__file__).parent, tmp_path / "trainer_ddp")
    (package / "built_for.txt").write_text("torch 2.9.0 from pip")
    result = subprocess.run([sys.executable, "-c", "import trainer_ddp"], cwd=tmp_path, capture_output=True, text=True)
    last = result.stderr.splitlines()[-1]
    assert last.startswith(
        f"ImportError: trainer-ddp was built for torch 2.9.0 from pip, but this is torch {torch.__version__}"
    )
