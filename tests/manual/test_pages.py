"""Runs the README and the tutorials as they are written.

A code block after "as `NAME`:" is saved under that name. The `sh` blocks run in order and share their variables; one
after "It fails:" must fail. Each line of a `text` block but `...` must occur in the last command's output.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"(?P<before>.*)\n\n```(?P<language>\w+)\n(?P<text>(?:.*\n)*?)```")


def new_clone(folder):
    """Links to the checkout, so that what the commands write stays out of it, and its build is reused."""
    folder.mkdir()
    for entry in ROOT.iterdir():
        if entry.name not in ("build", "runs") and entry.is_dir():
            (folder / entry.name).symlink_to(entry)
    for name in ("README.md", "pyproject.toml", "setup.py", "MANIFEST.in"):
        (folder / name).symlink_to(ROOT / name)
    return folder


def users_environment(folder):
    """Has this Python's PyTorch, and takes what the commands install."""
    subprocess.run([sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", folder], check=True)
    for command, module in {"pip": "pip", "torchrun": "torch.distributed.run"}.items():
        script = folder / "bin" / command
        script.write_text(f'#!/bin/sh\nexec "{folder}/bin/python" -m {module} "$@"\n')
        script.chmod(0o755)
    return os.environ | {"PATH": f"{folder}/bin:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": ""}


@pytest.mark.parametrize(
    "page",
    [
        "docs/tutorials/python-script.md",
        "docs/tutorials/table.md",
        pytest.param("docs/tutorials/allennlp-project.md", marks=pytest.mark.live),
        pytest.param("README.md", marks=pytest.mark.live),
    ],
)
def test_a_page_runs_as_written(tmp_path, page):
    clone, environment = new_clone(tmp_path / "clone"), users_environment(tmp_path / "python")
    variables, output = "", None
    for block in BLOCK.finditer((ROOT / page).read_text()):
        if name := re.search(r"as `(.+)`:$", block["before"]):
            (clone / name[1]).write_text(block["text"])
        elif block["language"] == "sh":
            commands = block["text"].replace("scripts/test\n", "")  # That command is running this test.
            result = subprocess.run(
                ["bash", "-e", "-o", "pipefail", "-c", variables + commands],
                cwd=clone,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            output = result.stdout
            assert (result.returncode != 0) == block["before"].endswith("It fails:"), commands + output
            variables += "".join(re.findall(r"^(?:export )?\w+=\S+\n", commands, re.MULTILINE))
        else:
            assert block["language"] == "text"
            for line in block["text"].splitlines():
                assert line == "..." or line in output, output
    assert output is not None
