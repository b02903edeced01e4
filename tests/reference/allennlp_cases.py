"""allennlp_cases.py MODELS OUTPUT [CASE ...]: records the real AllenNLP on `cases.jsonnet`, in the oracle's layout.

MODELS is the folder of the oracle's tiny transformers, or `toy` for the smaller ones of `toy_models.py`.
"""

import copy
import json
import logging
import os
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

import _jsonnet
import torch
from allennlp.commands.train import TrainModel
from allennlp.common import Params, cached_transformers
from allennlp.common.util import import_module_and_submodules, prepare_environment, sanitize
from allennlp.data import DataLoader
from allennlp.models.archival import archive_model, load_archive
from allennlp.predictors import Predictor
from allennlp.training.util import evaluate
from transformers import AutoConfig, AutoModel

HERE = Path(__file__).resolve().parent
OUTPUTS = {"label", "probs", "token_ids", "tags", "words", "class_probabilities", "top_k_tags", "best_alternative"}


def prepare(config, folder):
    cached_transformers._clear_caches()
    prepare_environment(Params({}))
    (folder / "config.json").write_text(json.dumps(config))
    return TrainModel.from_params(Params(copy.deepcopy(config)), serialization_dir=str(folder), local_rank=0)


def write_start(case, folder):
    with tempfile.TemporaryDirectory() as run:
        loop = prepare(case["start"], Path(run))
        loop.run()
        weights = Path(run) / "best.th"
        torch.save(loop.model.state_dict(), weights, _use_new_zipfile_serialization=not case["old_format"])
        shutil.copy(weights, folder / "start.th")
        archive_model(run, archive_path=folder / "start.tar.gz")


def record_evaluation(archive, data):
    options = archive.config.get("validation_data_loader", archive.config["data_loader"]).duplicate()
    loader = DataLoader.from_params(options, reader=archive.validation_dataset_reader, data_path=data)
    loader.index_with(archive.model.vocab)
    return {"data": data, "metrics": evaluate(archive.model, loader)}


def record_predictions(archive, data, left_out):
    """Files named `ask_...` go through the model's predictor, and the others through its reader."""
    if "ask_" in data:
        predictor = Predictor.from_archive(archive)
        rows = [predictor.predict_json(json.loads(line)) for line in Path(data).read_text().splitlines()]
    else:
        instances = archive.validation_dataset_reader.read(data)
        rows = [sanitize(archive.model.forward_on_instance(instance)) for instance in instances]
    keys = (OUTPUTS - set(left_out)) | ({"logits"} if "best_alternative" in rows[0] else set())
    return {"input": data, "outputs": [{key: row[key] for key in keys & row.keys()} for row in rows]}


def scores_in(metrics, prefixes):
    wanted = (name for name in metrics if name.startswith(prefixes))
    return {name: metrics[name] for name in wanted if not name.endswith(("_MB", "_duration"))}


def record_training(config):
    with tempfile.TemporaryDirectory() as name:
        run = Path(name)
        loop = prepare(config, run)
        final = loop.run()
        loop.finish(final)
        loop.model.vocab.save_to_files(run / "words")
        epochs = [json.loads((run / f"metrics_epoch_{i}.json").read_text()) for i in range(final["epoch"] + 1)]
        loop.model.train()
        loop.model(**next(iter(loop.trainer.data_loader)))["loss"].backward()
        return {
            "continue": [scores_in(metrics, ("training_", "validation_")) for metrics in epochs],
            "final": scores_in(final, ("test_", "best_")),
            "vocabulary": {
                file.name: file.read_text(encoding="utf-8")
                for file in (run / "words").glob("*.txt")
                if file.name != "non_padded_namespaces.txt"
            },
            "unused_parameters": [n for n, p in loop.model.named_parameters() if p.requires_grad and p.grad is None],
        }


def record(case, folder):
    folder.mkdir(parents=True)
    write_start(case, folder)
    expected = {}
    if case["evaluate"]:
        archive = load_archive(folder / "start.tar.gz")
        expected["evaluate"] = record_evaluation(archive, case["evaluate"])
        if case["predict"]:
            expected["predict"] = record_predictions(archive, case["predict"], case["left_out"])
    if case["continue"]:
        (folder / "continue.jsonnet").write_text(json.dumps(case["continue"], indent=2))
        expected.update(record_training(case["continue"]))
    (folder / "expected.json").write_text(json.dumps(expected))


def main(models, output, *chosen):
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    for package in ("classification", "mc", "pair_classification", "tagging"):
        import_module_and_submodules("allennlp_models." + package)
    if models == "toy":
        runpy.run_path(HERE / "toy_models.py")["write_all"](Path(output) / "models")
    else:
        shutil.copytree(models, Path(output) / "models", copy_function=shutil.copyfile)
    os.chdir(output)
    for folder in Path("models").glob("**"):
        folder.chmod(0o700)
    shutil.copytree("models/bert", "models/shards", ignore=shutil.ignore_patterns("*.bin"))
    shard_size = "5KB" if models == "toy" else "60KB"
    AutoModel.from_pretrained("models/bert").save_pretrained("models/shards", max_shard_size=shard_size)
    runpy.run_path(HERE / "toy_data.py")["write_all"](Path("data"))
    widths = {folder.name: AutoConfig.from_pretrained(folder).hidden_size for folder in Path("models").iterdir()}
    cases = _jsonnet.evaluate_file(str(HERE / "cases.jsonnet"), ext_codes={"widths": json.dumps(widths)})
    for name, case in json.loads(cases).items():
        if not chosen or name in chosen:
            print("recording", name, file=sys.stderr)
            record(case, Path("cases") / name)


if __name__ == "__main__":
    main(*sys.argv[1:])
