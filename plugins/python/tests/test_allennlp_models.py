"""The configs and fixtures of the repository allenai/allennlp-models. `ALLENNLP_MODELS` names a checkout."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from workspace import ONE_PROCESS, TWO_RANKS, Workspace, assert_same

pytestmark = pytest.mark.live

TASKS = [
    "classification/biattentive_classification_network/experiment.json",
    "coref/experiment.json",
    "generation/copynet/experiment.json",
    "generation/simple/experiment.json",
    "lm/language_model/experiment_unsampled.jsonnet",
    "lm/masked_language_model/experiment.json",
    "pair_classification/esim/experiment.json",
    "rc/bidaf/experiment.json",
    "rc/naqanet/experiment.json",
    "structured_prediction/biaffine_dependency_parser/experiment.json",
    "structured_prediction/constituency_parser/experiment.json",
    "structured_prediction/semantic_dependencies/experiment.json",
    "structured_prediction/srl/experiment.json",
]
REFUSED = {"t5_cnn_dm", "adversarial_binary_gender_bias_mitigated_snli_roberta"}


@pytest.fixture
def official(tmp_path):
    if "ALLENNLP_MODELS" not in os.environ:
        pytest.skip("ALLENNLP_MODELS is not set")
    return Workspace(tmp_path, "allennlp_models", Path(os.environ["ALLENNLP_MODELS"]))


def test_the_official_configs_pass_check(official):
    configs = [path for path in official.home.glob("training_config/*/*.jsonnet") if path.parent.name != "vision"]
    assert len(configs) == 44
    for config in configs:
        variables = dict.fromkeys(re.findall(r"extVar\(.(\w+).\)", config.read_text()), "unused")
        official.call("check", config, status=2 if config.stem in REFUSED else 0, environment=variables)


@pytest.mark.parametrize("task", TASKS)
def test_a_task_trains_as_one_process_does_and_scores_as_allennlp_does(official, task):
    config = f"test_fixtures/{task}"
    changes = {"data_loader": {"batch_size": 1, "shuffle": True}, "trainer.num_epochs": 2}
    changes |= {"trainer.optimizer": {"type": "sgd", "lr": 0.01}, "trainer.cuda_device": None}
    ranks = official.train(config, changes | TWO_RANKS)
    assert_same(ranks, official.train(config, changes | ONE_PROCESS))

    data = json.loads((ranks.folder / "config.json").read_text())["validation_data_path"]
    assert official.evaluate(ranks, data)["loss"] == pytest.approx(ranks.scores()["best_validation_loss"], abs=1e-6)
    reference = [sys.executable, Path(__file__).with_name("allennlp_reference.py"), ranks.folder, data]
    theirs = subprocess.run(reference, cwd=official.home, capture_output=True, text=True, check=True).stdout
    ours = official.evaluate(ranks, data, "--batch-size", "1000")
    assert ours == pytest.approx(json.loads(theirs.splitlines()[-1]), abs=1e-4, rel=0)


@pytest.mark.parametrize(
    ("task", "line", "key"),
    [
        ("rc/bidaf", {"passage": "The sky is blue.", "question": "What is blue?"}, "best_span_str"),
        ("generation/simple", {"source": "this is a sentence"}, "predicted_tokens"),
        ("structured_prediction/srl", {"sentence": "She reads a book."}, "verbs"),
        ("structured_prediction/biaffine_dependency_parser", {"sentence": "She reads a book."}, "predicted_heads"),
    ],
)
def test_allennlps_own_archive_predicts_as_allennlp_does(official, task, line, key):
    archive = f"test_fixtures/{task}/serialization/model.tar.gz"
    lines = official.write("lines.jsonl", json.dumps(line))
    script = (
        "import json, allennlp_models.generation, allennlp_models.rc, allennlp_models.structured_prediction\n"
        "from allennlp.predictors import Predictor\n"
        f"print(json.dumps(Predictor.from_path({archive!r}, import_plugins=False).predict_json({line})))"
    )
    theirs = subprocess.run([sys.executable, "-c", script], cwd=official.home, capture_output=True, check=True).stdout
    (ours,) = official.predict(archive, lines)
    assert ours[key] == json.loads(theirs.splitlines()[-1])[key]
