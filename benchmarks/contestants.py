"""Runs a trainer once, in a folder of its own, and measures it."""

import contextlib
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from workloads import Work

HERE = Path(__file__).resolve().parent
TRAINER = Path(os.environ.get("TRAINER_PROGRAM", HERE.parent / "build/bin/trainer"))
ALLENNLP = HERE.parent / ".environments/allennlp/bin/python"


@dataclass
class Result:
    total_seconds: float
    megabytes: float
    work_seconds: float = 0


def megabytes_of(pid: int) -> float:
    """The proportional set size of a process and its descendants, which counts a shared page once."""
    total = 0.0
    with contextlib.suppress(OSError):
        sizes = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
        total = int(sizes[sizes.index("Pss:") + 1]) * 1024 / 1e6 if "Pss:" in sizes else 0
        total += sum(megabytes_of(int(child)) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    return total


def run(command: list[str | Path], folder: Path, variables: dict[str, str], sample_memory: bool = False) -> Result:
    """Sampling the memory slows the program down, so it is done only with `sample_memory`."""
    log = folder / "log"
    peak = 0.0
    start = time.perf_counter()
    with log.open("w") as output:
        process = subprocess.Popen(command, env=os.environ | variables, stdout=output, stderr=output)
        while sample_memory and process.poll() is None:
            peak = max(peak, megabytes_of(process.pid))
            time.sleep(0.01)
        if process.wait() != 0:
            sys.exit(f"{log.read_text()}\nerror: {command[0]} ended with status {process.returncode}")
    return Result(time.perf_counter() - start, peak)


def training_seconds(metrics: Path) -> float:
    hours, minutes, seconds = json.loads(metrics.read_text())["training_duration"].split(":")
    return (int(hours) * 60 + int(minutes)) * 60 + float(seconds)


def train_config(
    command: list[str | Path], config: str, folder: Path, variables: dict[str, str], sample_memory: bool
) -> Result:
    result = run([*command, HERE / config, "-s", folder / "run"], folder, variables, sample_memory)
    result.work_seconds = training_seconds(folder / "run/metrics.json")
    return result


def train_tagger(file: str, folder: Path, ours: bool) -> Result:
    peer: list[str | Path] = [ALLENNLP, "-m", "allennlp", "train", "--include-package=allennlp_models.tagging"]
    return train_config(
        [TRAINER, "train"] if ours else peer, "tagger.jsonnet", folder, {"TAGGED_FILE": file}, sample_memory=False
    )


def run_transformers(command: str, work: Work, folder: Path, sample_memory: bool = False) -> Result:
    launcher = [
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        f"--nproc-per-node={work.ranks}",
    ]
    result = run(
        [sys.executable, *launcher * (work.ranks > 1), HERE / "transformers_peer.py", command, work.as_json(), folder],
        folder,
        {"OMP_NUM_THREADS": str(max(1, len(os.sched_getaffinity(0)) // work.ranks))},
        sample_memory,
    )
    result.work_seconds = float((folder / "seconds").read_text())
    return result


def seconds_in(script: str, work: Work, folder: Path) -> float:
    """The seconds that a script in this folder reports for `work`."""
    run([sys.executable, HERE / script, work.as_json(), folder], folder, {})
    return float((folder / "seconds").read_text())


def train_classifier(
    work: Work, folder: Path, ours: bool, sample_memory: bool = False, program: Path = TRAINER
) -> Result:
    if not ours:
        return run_transformers("train", work, folder, sample_memory)
    return train_config([program, "train"], "classifier.jsonnet", folder, {"WORK": work.as_json()}, sample_memory)


def predict(work: Work, one_step: Work, folder: Path, ours: bool) -> Result:
    """Our time is that of the whole command. The peer's is that of its forward passes alone."""
    if not ours:
        return run_transformers("predict", work, folder)
    train_classifier(one_step, folder, ours)
    result = run(
        [TRAINER, "predict", folder / "run/model.tar.gz", work.file, "--output-file", folder / "out"], folder, {}
    )
    result.work_seconds = result.total_seconds
    return result
