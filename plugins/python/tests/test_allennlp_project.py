"""A project with AllenNLP classes of its own: the example, and variants of it."""

import csv
import json
import shutil

import pytest
from workspace import ONE_PROCESS, ROOT, Workspace, assert_same

pytestmark = pytest.mark.live

EXAMPLE = ROOT / "examples/allennlp_project"
CONFIG = EXAMPLE / "config.jsonnet"
VALIDATION = ROOT / "configs/quickstart/validation.csv"
SHORT = {"trainer.num_epochs": 2, "trainer.optimizer": {"type": "sgd", "lr": 0.5}}


@pytest.fixture
def project(tmp_path):
    shutil.copytree(EXAMPLE / "topics", tmp_path / "topics")
    return Workspace(tmp_path, "project")


def test_metrics_of_any_kind_are_those_of_one_process_and_resume(project):
    changes = SHORT | {"model.type": "measuring", "trainer.callbacks": ["track_epoch_callback"]}
    changes |= {"trainer.checkpointer": {"save_every_num_batches": 6}}
    ranks = project.train(CONFIG, changes)
    assert ranks.codes() == []
    assert ranks.scores()["training_told"] == 1
    assert {"validation_extreme", "validation_auc", "validation_fscore"} <= ranks.scores().keys()
    assert_same(ranks, project.train(CONFIG, changes | ONE_PROCESS))
    assert_same(project.train_with_kills(CONFIG, changes), ranks, tolerance=0)


def test_a_rank_has_each_instance_once(project):
    assert project.train(CONFIG, SHORT | {"model.type": "census"}).scores()["validation_instances"] == 300


def test_a_listed_plugin_that_is_not_there_is_a_warning(project):
    project.write(".allennlp_plugins", "gone\n")
    said = project.call("check", CONFIG).stderr
    assert "`.allennlp_plugins` lists 'gone', but there is no such package" in said
    assert "is valid" in said


def test_the_archive_predicts_through_a_predictor_and_trains_further(project):
    run = project.train(CONFIG)
    assert run.codes() == []
    with VALIDATION.open(newline="") as file:
        rows = list(csv.DictReader(file))
    lines = project.write("lines.jsonl", "\ufeff" + "".join(json.dumps({"text": row["text"]}) + "\r\n" for row in rows))
    labels = [result["label"] for result in project.predict(run.folder, lines, "--cuda-devices=-1,-1")]
    hits = sum(label == row["label"] for label, row in zip(labels, rows, strict=True))
    assert hits / len(rows) == pytest.approx(run.scores()["best_validation_accuracy"])
    assert [result["label"] for result in project.predict(run.folder, VALIDATION, "--use-dataset-reader")] == labels
    assert project.predict(run.folder, lines, "--predictor", "label_only") == [{"topic": label} for label in labels]

    assert "pass `--use-dataset-reader`" in project.call("predict", run.folder, VALIDATION, status=2).stderr
    project.write("lines.jsonl", '{"text": "my card"}\n\n{"txet": "my card"}\n')
    refusal = project.call("predict", run.folder, lines, status=3).stderr
    assert "KeyError: 'text'" in refusal
    assert "it fails for line 3 of" in refusal

    start = {"model": {"type": "from_archive", "archive_file": str(run.folder)}, "trainer.optimizer.lr": 0}
    further = project.train(CONFIG, start | {"trainer.num_epochs": 1})
    assert further.scores()["validation_accuracy"] == run.scores()["best_validation_accuracy"]


def test_a_dotted_type_trains_and_its_diagnosis_has_the_python_line(project):
    run = project.train(CONFIG, {"model.type": "project.Unregistered"}, status=3)
    assert "disconnected-parameters" in run.codes()
    assert "torch.Tensor.detach(words)" in run.err


def test_check_names_misspelt_keys_at_any_depth_with_the_other_mistakes(project):
    text = CONFIG.read_text().replace("tokenizer:", "tokeniser:").replace("hidden_size", "hiden_size")
    project.write("config.jsonnet", text.replace("num_epochs", "epochs"))
    found = map(json.loads, project.call("check", "config.jsonnet", "--json", status=2).stdout.splitlines())
    assert [(finding["line"], finding["help"]) for finding in found] == [
        (3, "did you mean `tokenizer`?"),
        (9, "did you mean `hidden_size`?"),
        (12, "did you mean `num_epochs`?"),
    ]


def test_describe_shows_the_projects_types(project):
    assert "attentive_classifier" in project.call("describe", "model").stdout
    assert "encoder: seq2seq encoder, required" in project.call("describe", "model", "attentive_classifier").stdout
