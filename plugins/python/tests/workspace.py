"""Runs the real program in a folder of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from safetensors.torch import load_file

ROOT = Path(__file__).resolve().parents[3]
TRAINER = os.environ.get("TRAINER", str(ROOT / "build/bin/trainer"))
ENVIRONMENT = os.environ | {
    "TRAINER_PYTHON": sys.executable,
    "PYTHONPATH": str(Path(__file__).parent),
    "OMP_NUM_THREADS": "1",
}
TWO_RANKS = {"distributed": {"cuda_devices": [-1, -1]}}
ONE_PROCESS = {"distributed": None, "trainer.cuda_device": -1, "trainer.num_gradient_accumulation_steps": 2}


class Run:
    def __init__(self, process, folder):
        self.out, self.err, self.folder = process.stdout, process.stderr, folder

    def scores(self):
        metrics = json.loads((self.folder / "metrics.json").read_text())
        return {name: value for name, value in metrics.items() if "memory" not in name and "duration" not in name}

    def weights(self):
        return load_file(self.folder / "best.safetensors")

    def findings(self):
        log = self.folder / "diagnostics.jsonl"
        found = map(json.loads, log.read_text().splitlines() if log.exists() else [])
        return [finding for finding in found if finding["code"] not in ("replaced-block", "ignored-key")]

    def codes(self):
        return [finding["code"] for finding in self.findings()]


class Workspace:
    """Commands run in `home`, with `package` included. Runs and files go to `scratch`."""

    def __init__(self, scratch, package, home=None):
        self.scratch, self.package, self.home = scratch, package, home or scratch
        self.runs = 0

    def command(self, *arguments, overrides=None):
        included = ["--include-package", self.package] if self.package else []
        changes = ["-o", json.dumps(overrides)] if overrides else []
        return [TRAINER, *map(str, arguments), *included, *changes]

    def call(self, *arguments, overrides=None, status=0, environment=None):
        command = self.command(*arguments, overrides=overrides)
        process = subprocess.run(
            command, cwd=self.home, env=ENVIRONMENT | (environment or {}), capture_output=True, text=True, timeout=600
        )
        assert process.returncode == status, process.stderr
        return process

    def write(self, name, text):
        (self.scratch / name).parent.mkdir(exist_ok=True)
        (self.scratch / name).write_text(text)
        return self.scratch / name

    def new_folder(self):
        self.runs += 1
        return self.scratch / f"run{self.runs}"

    def train(self, config, overrides=None, status=0):
        folder = self.new_folder()
        return Run(self.call("train", config, "-s", folder, overrides=overrides, status=status), folder)

    def evaluate(self, run, data, *flags):
        return json.loads(self.call("evaluate", run.folder, data, *flags).stdout)

    def predict(self, archive, data, *flags):
        return [json.loads(line) for line in self.call("predict", archive, data, *flags).stdout.splitlines()]

    def train_with_kills(self, config, overrides, kills=3):
        """Kills the whole job each time that it has written a new checkpoint, and then lets it finish."""
        folder = self.new_folder()
        for attempt in range(kills):
            earlier = set(folder.glob("checkpoints/e*[0-9].safetensors"))
            command = self.command("train", config, "-s", folder, *["--recover"][:attempt], overrides=overrides)
            job = subprocess.Popen(
                command, cwd=self.home, env=ENVIRONMENT, stderr=subprocess.DEVNULL, start_new_session=True
            )
            while set(folder.glob("checkpoints/e*[0-9].safetensors")) <= earlier:
                assert job.poll() is None, "the run ended before it could be killed"
                time.sleep(0.002)
            os.killpg(job.pid, signal.SIGKILL)
            assert job.wait() == -signal.SIGKILL
            time.sleep(0.2)  # The ranks hold the folder's lock until they are gone.
        finished = Run(self.call("train", config, "-s", folder, "--recover", overrides=overrides), folder)
        assert "Resuming after step" in finished.err
        return finished


def assert_same(first, second, tolerance=1e-5):
    """Compares the weights and the scores of two runs. A tolerance of 0 requires exact equality."""
    weights, others = first.weights(), second.weights()
    assert weights.keys() == others.keys()
    for name, tensor in weights.items():
        assert (tensor.double() - others[name].double()).abs().max() <= tolerance, name
    scores, other_scores = first.scores(), second.scores()
    assert scores.keys() == other_scores.keys()
    for name, score in scores.items():
        assert abs(score - other_scores[name]) <= tolerance * max(1, abs(score)), name
