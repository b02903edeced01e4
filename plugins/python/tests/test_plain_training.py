import inspect
import json

import pytest
import torch
import zoo as models
from workspace import ONE_PROCESS, ROOT, Workspace, assert_same

CONFIG = "config.jsonnet"


def test_two_ranks_equal_one_process_with_all_generators_and_metrics(zoo):
    changes = {"model.class": "zoo.Counting", "dataset_reader.jitter": 0.1}
    ranks = zoo.train(CONFIG, changes)
    assert ranks.codes() == []
    assert "The reader and the model run in Python 3." in ranks.err
    assert (json.loads(ranks.out)["training_rows"], json.loads(ranks.out)["validation_rows"]) == (98, 22)
    assert_same(ranks, zoo.train(CONFIG, changes | ONE_PROCESS))


def test_steps_are_those_of_pytorch(zoo):
    changes = {"model.dropout": 0, "data_loader.shuffle": False, "trainer.num_epochs": 1}
    changes |= {"model.class": "zoo.Weighted", "dataset_reader.collate": "zoo.as_pair", "data_loader.batch_size": 10}
    torch.manual_seed(133)
    model, points = models.Weighted(width=8, dropout=0), models.Points(zoo.scratch / "train.txt")
    optimizer = torch.optim.SGD(model.parameters(), lr=0.3, momentum=0.5)
    for first in range(0, 98, 20):  # Batches are weighted by `weight`, so two of 10 rows equal one of 20.
        optimizer.zero_grad()
        model(*models.as_pair([points[row] for row in range(first, min(98, first + 20))]))["loss"].backward()
        optimizer.step()
    torch.testing.assert_close(zoo.train(CONFIG, changes).weights(), dict(model.state_dict()), atol=1e-6, rtol=0)


def test_a_validation_split_and_max_steps_hold_on_two_ranks(zoo):
    changes = {"model.class": "zoo.Counting", "validation_data_path": None, "validation_split": 0.25}
    changes |= {"data_loader.batch_size": 10, "trainer.max_steps": 6}
    ranks = zoo.train(CONFIG, changes)
    assert (ranks.scores()["epoch"], ranks.scores()["training_rows"], ranks.scores()["validation_rows"]) == (1, 40, 25)
    assert_same(ranks, zoo.train(CONFIG, changes | ONE_PROCESS))


def test_a_run_that_is_killed_three_times_resumes_bit_for_bit(zoo):
    changes = {"model.class": "zoo.Counting", "dataset_reader.jitter": 0.1, "trainer.num_epochs": 4}
    changes |= {"trainer.checkpointer": {"save_every_num_batches": 5}, "trainer.optimizer": {"type": "adam"}}
    assert_same(zoo.train_with_kills(CONFIG, changes), zoo.train(CONFIG, changes), tolerance=0)


def test_the_archive_evaluates_predicts_and_trains_further(zoo):
    loader = {"batch_sampler": {"type": "bucket", "batch_size": 4}}
    run = zoo.train(CONFIG, {"trainer.validation_metric": "+accuracy", "data_loader": loader})
    best = run.scores()["best_validation_accuracy"]
    assert zoo.evaluate(run, "validation.txt") == {"accuracy": best, "loss": run.scores()["best_validation_loss"]}
    rows = zoo.predict(run.folder, "validation.txt", "--cuda-devices", "-1,-1", "--batch-size", "5")
    labels = [int(line[0]) for line in (zoo.scratch / "validation.txt").read_text().splitlines()]
    assert sum(row["label"] == label for row, label in zip(rows, labels, strict=True)) / 22 == pytest.approx(best)
    start = {"model": {"type": "from_archive", "archive_file": str(run.folder)}, "trainer.optimizer.lr": 0}
    torch.testing.assert_close(zoo.train(CONFIG, start).weights(), run.weights(), atol=0, rtol=0)


@pytest.mark.parametrize("name", ["LossOnly", "Checkpointed", "Compiled"])
def test_other_ways_to_write_the_model_give_its_weights(zoo, name):
    other = zoo.train(CONFIG, {"model.class": f"zoo.{name}"})
    assert other.codes() == []
    torch.testing.assert_close(other.weights(), zoo.train(CONFIG).weights(), atol=1e-5, rtol=0)


def test_a_reassigned_buffer_is_tracked(zoo):
    run = zoo.train(CONFIG, {"model.class": "zoo.Rebinding", "validation_data_path": None})
    assert [finding["parameters"] for finding in run.findings()] == [["passes"]]
    assert run.weights()["passes"] == 26
    assert "unsaved" not in run.weights()


def test_the_unused_pooler_is_frozen(zoo):
    run = zoo.train(CONFIG, {"model": {"type": "python", "class": "zoo.TinyBert"}})
    assert run.codes() == ["unused-pretrained"]
    assert run.findings()[0]["parameters"] == ["bert.pooler.dense.weight", "bert.pooler.dense.bias"]


def location_of(owner, text):
    lines, first = inspect.getsourcelines(owner)
    return f"zoo/__init__.py:{first + next(index for index, line in enumerate(lines) if text in line)}:"


@pytest.mark.parametrize(
    ("name", "status", "code", "text"),
    [
        ("Detached", 3, "disconnected-parameters", ".detach()"),
        ("Leftover", 0, "unused-parameters", "self.unused ="),
        ("Listed", 3, "unregistered-state", "self.layers ="),
    ],
)
def test_a_diagnosis_has_the_python_line(zoo, name, status, code, text):
    run = zoo.train(CONFIG, {"model.class": f"zoo.{name}"}, status)
    assert code in run.codes()
    assert location_of(getattr(models, name), text) in run.err
    assert text in run.err


def replace_row_22(zoo, line):
    """That row is in rank 1's batch of step 3, which the probe does not see."""
    lines = (zoo.scratch / "train.txt").read_text().splitlines()
    lines[21] = line
    zoo.write("train.txt", "\n".join(lines))
    return {"data_loader.shuffle": False}


@pytest.mark.parametrize(
    ("how", "parts"),
    [
        ("forward", ["ValueError: 99 is too large", "raise ValueError", "in encode:", "it fails for row 22 of"]),
        ("backward", ["error[backward-failed]", "99 is too large", "raise ValueError", "rows 21-24"]),
        ("exit", ["error[forward-failed]", "SystemExit: 0", "sys.exit(0)"]),
    ],
)
def test_an_exception_shows_the_users_frames_with_the_rank_step_and_rows(zoo, how, parts):
    run = zoo.train(CONFIG, replace_row_22(zoo, "1 99 0") | {"model.class": "zoo.Picky", "model.how": how}, status=3)
    for part in [*parts, "rank 1 was in", "step 3"]:
        assert part in run.err
    assert "trainer_host" not in run.err
    assert "site-packages/torch" not in run.err


@pytest.mark.parametrize(("how", "code", "text"), [("hang", "rank-stalled", "sleep"), ("crash", "rank-died", "abort")])
def test_a_rank_that_hangs_or_crashes_shows_its_python_line(zoo, how, code, text):
    changes = {"model.class": "zoo.Picky", "model.how": how, "distributed.timeout": 10}
    run = zoo.train(CONFIG, replace_row_22(zoo, "1 99 0") | changes, status=3)
    assert run.codes() == [code]
    assert f'__init__.py", line {location_of(models.Picky, text).split(":")[1]} in refuse' in run.err


def test_a_row_that_cannot_be_read_is_named(zoo):
    run = zoo.train(CONFIG, replace_row_22(zoo, "1 ninety 0"), status=2)
    for part in ["error[invalid-data]", "'ninety'", "it fails for row 22 of `train.txt`", "rank 1", "step 3"]:
        assert part in run.err


def test_an_unknown_validation_metric_is_reported_before_step_1(zoo):
    run = zoo.train(CONFIG, {"trainer.validation_metric": "+acuracy"}, status=2)
    assert "did you mean `accuracy`?" in run.err
    assert json.loads((run.folder / "meta.json").read_text())["started"] is False


def test_changed_data_does_not_resume(zoo):
    run = zoo.train(CONFIG, {"trainer.num_epochs": 1})
    replace_row_22(zoo, "1 0 0")
    assert "error[run-changed]" in zoo.call("train", CONFIG, "-s", run.folder, "--recover", status=2).stderr


@pytest.mark.live
def test_a_torchvision_model_learns_and_resumes_to_the_same_bits(tmp_path):
    example = Workspace(tmp_path, "shapes", ROOT / "examples/pytorch_model")
    changes = {"trainer.checkpointer": {"save_every_num_batches": 4}}
    uninterrupted = example.train(CONFIG, changes)
    assert uninterrupted.codes() == []
    assert uninterrupted.scores()["best_validation_accuracy"] > 0.8
    assert_same(example.train_with_kills(CONFIG, changes), uninterrupted, tolerance=0)


@pytest.mark.live
def test_a_transformer_with_lora_learns_and_resumes_to_the_same_bits(zoo):
    changes = {
        "dataset_reader.class": "zoo.lora.Texts",
        "train_data_path": str(ROOT / "configs/quickstart/train.csv"),
        "validation_data_path": str(ROOT / "configs/quickstart/validation.csv"),
        "model": {"type": "python", "class": "zoo.lora.Classifier", "labels": 6},
        "trainer.optimizer": {"type": "adamw", "lr": 0.005},
        "trainer.checkpointer": {"save_every_num_batches": 8},
    }
    uninterrupted = zoo.train(CONFIG, changes)
    assert uninterrupted.codes() == []
    assert uninterrupted.scores()["validation_loss"] < 1
    assert_same(zoo.train_with_kills(CONFIG, changes), uninterrupted, tolerance=0)
