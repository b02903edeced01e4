#!/usr/bin/env python3
"""Writes the fixtures of a version's folder with a released program, and records that program's results on them."""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

ENVIRONMENT = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
OUTPUTS = ["run", "model.tar.gz", "expected.json", "recovered.safetensors", "extended.safetensors"]
# Resuming reads none of these, and TensorBoard's files are named after the host.
LEFT_OUT = ["report.html", "log", "*.log", ".lock"]
EXTRA_EPOCHS = 2
STOP_ATTEMPTS = 20
SIGTERM_STATUS = 143


def run(command, folder, check=True):
    result = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    if check and result.returncode != 0:
        raise SystemExit(f"{command} failed in {folder}:\n{result.stderr}")
    return result


def read_json(file):
    return json.loads(file.read_text())


def write_json(file, value):
    file.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def training(trainer, *flags):
    return [trainer, "train", "config.jsonnet", "-s", "run", *flags]


def record_archive(trainer, work, fixture):
    run(training(trainer), work)
    shutil.copy(work / "run/model.tar.gz", fixture)
    data = read_json(work / "run/config.json")["validation_data_path"]
    expected = {
        "data": data,
        "evaluate": json.loads(run([trainer, "evaluate", "run/model.tar.gz", data], work).stdout),
        "predict": json_lines(run([trainer, "predict", "run/model.tar.gz", data], work).stdout),
        "inspect": run([trainer, "inspect", "run/model.tar.gz"], work).stdout.splitlines(),
    }
    write_json(fixture / "expected.json", expected)


def is_inside_epoch(work, epoch):
    """Whether the newest checkpoint is from the middle of `epoch`."""
    names = [re.fullmatch(r"e(\d+)_b(\d+)\.safetensors", file.name) for file in work.glob("run/checkpoints/*")]
    newest_epoch, batch = max(((int(name[1]), int(name[2])) for name in names if name), default=(0, 0))
    return newest_epoch == epoch and batch > 0 and not (work / f"run/metrics_epoch_{epoch}.json").exists()


def stop_inside_epoch(trainer, work, epoch):
    """Sends SIGTERM once `epoch` has begun. An epoch takes milliseconds, so a late signal needs another attempt."""
    for _ in range(STOP_ATTEMPTS):
        shutil.rmtree(work / "run", ignore_errors=True)
        with subprocess.Popen(
            training(trainer), cwd=work, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as job:
            while job.poll() is None and not is_inside_epoch(work, epoch):
                time.sleep(0.0002)
            job.terminate()
        if job.returncode == SIGTERM_STATUS and is_inside_epoch(work, epoch):
            return
    raise SystemExit(f"could not stop the run inside epoch {epoch}:\n{(work / 'run/out.log').read_text()}")


def recover(trainer, work, epochs, weights_file):
    """Resumes the run up to `epochs`, copies its best weights, and returns its other results."""
    run(training(trainer, "--recover", "-o", json.dumps({"trainer.num_epochs": epochs})), work)
    shutil.copy(work / "run/best.safetensors", weights_file)
    metrics = read_json(work / "run/metrics.json")
    meta = json.loads(run(["tar", "-xzOf", "run/model.tar.gz", "meta.json"], work).stdout)
    return {
        "num_epochs": epochs,
        "metrics": {name: value for name, value in metrics.items() if not name.endswith(("_MB", "duration"))},
        "parameters": meta["parameters"],
        "codes": [diagnostic["code"] for diagnostic in json_lines((work / "run/diagnostics.jsonl").read_text())],
    }


def record_run(trainer, work, fixture):
    # The stop is in the last epoch, so the final metrics and gradient norms include the checkpoint's running sums.
    run(training(trainer, "--dry-run"), work)
    epochs = read_json(work / "run/config.json")["trainer"]["num_epochs"]
    stop_inside_epoch(trainer, work, epochs - 1)
    shutil.copytree(work / "run", fixture / "run", ignore=shutil.ignore_patterns(*LEFT_OUT))
    # The record starts from the files that are kept, as the tests do.
    shutil.rmtree(work / "run")
    shutil.copytree(fixture / "run", work / "run")
    expected = {
        "recovered": recover(trainer, work, epochs, fixture / "recovered.safetensors"),
        "extended": recover(trainer, work, epochs + EXTRA_EPOCHS, fixture / "extended.safetensors"),
    }
    write_json(fixture / "expected.json", expected)


def record_fixture(record, trainer, fixture):
    for output in (fixture / name for name in OUTPUTS):
        if output.is_dir():
            shutil.rmtree(output)
        output.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        record(trainer, shutil.copytree(fixture, Path(scratch) / fixture.name), fixture)
    for file in (file for file in fixture.rglob("*") if file.is_file()):
        if any(os.fsencode(path) in file.read_bytes() for path in (scratch, trainer.parent.parent)):
            raise SystemExit(f"{file} holds a path of this machine")


def own_loop_outcome(command):
    result = run(command, Path.cwd(), check=False)
    return {
        "status": result.returncode,
        "diagnostics": re.findall(r"^(\w+\[[a-z-]+\])", result.stderr, re.M),
        "losses": [float(loss) for loss in re.findall(r"^epoch \d+ on 2 ranks: loss (\S+)", result.stderr, re.M)],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the release's build/bin, with `trainer` and `own_loop`")
    parser.add_argument("folder", type=Path, help="a version's folder, such as tests/compatibility/v2")
    arguments = parser.parse_args()
    programs, folder = arguments.programs.resolve(), arguments.folder
    for kind, record in (("archives", record_archive), ("runs", record_run)):
        for fixture in sorted((folder / kind).iterdir()):
            print(fixture, flush=True)
            record_fixture(record, programs / "trainer", fixture)
    own_loop = programs / "own_loop"
    outcomes = {"plain": own_loop_outcome([own_loop]), "detach": own_loop_outcome([own_loop, "--detach"])}
    write_json(folder / "own_loop.json", outcomes)


if __name__ == "__main__":
    main()
