"""What a config may name, and which code may run."""

import io
import json
import sys
import tarfile

import pytest
from workspace import ROOT

CONFIG = "config.jsonnet"
MARKING = "import pathlib\npathlib.Path('imported').touch()\n"


def findings_of(workspace, config=CONFIG, overrides=None):
    lines = workspace.call("check", config, "--json", overrides=overrides, status=2).stdout.splitlines()
    return [finding for finding in map(json.loads, lines) if finding["severity"] == "error"]


def test_check_names_all_mistakes_with_their_lines(zoo):
    text = (zoo.scratch / CONFIG).read_text().replace("width: 8", "widht: 8,\n    dropout: 'some'")
    zoo.write(
        CONFIG, text.replace("zoo.Net", "zoo.Leftover").replace("Points'", "Points', jiter: 1").replace("lr", "l")
    )
    found = findings_of(zoo)
    assert [(finding["code"], finding["line"]) for finding in found][:3] == [
        ("unknown-key", 2),
        ("unknown-key", 8),
        ("wrong-type", 9),
    ]
    assert found[1]["help"] == "did you mean `width`?"
    assert found[3]["config_path"] == "trainer.optimizer.l"


def test_describe_shows_a_class(zoo):
    text = zoo.call("describe", "model", "zoo.Net").stdout
    assert "width: integer, required\n      The size of the hidden layer." in text
    assert "dropout: number = 0.1" in text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model.class": "zoo.Nett"}, "`zoo` has no `Nett`"),
        ({"model.class": "zoo.Points"}, "`zoo.Points` is not a subclass of `torch.nn.Module`"),
        ({"model.class": "torch.nn.Linear"}, "`torch.nn.Linear` is not in an included package"),
        ({"dataset_reader.class": "zoo.Path"}, "`zoo.Path` comes from `pathlib"),
        ({"dataset_reader.collate": "zoo.os.getcwd"}, "there is no module `zoo.os`"),
        ({"dataset_reader": {"type": "text_classification_json"}}, "`dataset_reader` must have the type `python` too"),
    ],
)
def test_a_wrong_class_is_refused(zoo, changes, message):
    (finding,) = findings_of(zoo, overrides=changes)
    assert message in finding["message"]


def test_a_package_that_fails_to_import_shows_its_line(zoo):
    zoo.write("faulty.py", "import torch\nimport no_such_library\n")
    zoo.package = "faulty"
    finding = findings_of(zoo, overrides={"model.class": "faulty.Net"})[-1]
    assert (finding["file"], finding["line"]) == ("faulty.py", 2)
    assert "No module named 'no_such_library'" in finding["message"]


def test_a_native_config_imports_nothing_and_says_so(zoo):
    zoo.write("marking.py", MARKING)
    zoo.package = "marking"
    assert "All types are native, so `marking` will not run" in zoo.call("check", ROOT / "configs/sst2.jsonnet").stderr
    assert not (zoo.scratch / "imported").exists()


def test_each_refusal_says_how_to_include_a_package(zoo):
    zoo.package = "zooo"
    assert "find a Python package of that name" in zoo.call("check", CONFIG, status=2).stderr
    zoo.package = None
    assert "pass `--include-package PACKAGE`" in findings_of(zoo)[0]["help"]
    zoo.write(".allennlp_plugins", "\ufeffzoo\r\n\r\n")
    assert "is valid" in zoo.call("check", CONFIG).stderr


def test_an_archive_never_chooses_the_code_that_runs(zoo):
    run = zoo.train(CONFIG, {"trainer.num_epochs": 1})
    zoo.write("marking.py", MARKING)
    with tarfile.open(run.folder / "model.tar.gz") as real, tarfile.open(zoo.scratch / "other.tar.gz", "w:gz") as other:
        for member in filter(tarfile.TarInfo.isfile, real):
            content = real.extractfile(member).read()
            if member.name.endswith(".json"):
                content = content.replace(b'"zoo', b'"marking')
            member.size = len(content)
            other.addfile(member, io.BytesIO(content))
    assert "is not in an included package" in zoo.call("evaluate", "other.tar.gz", "validation.txt", status=2).stderr
    zoo.package = None
    refusal = zoo.call("evaluate", "other.tar.gz", "validation.txt", status=2).stderr
    assert "pass `--include-package marking`" in refusal
    assert not (zoo.scratch / "imported").exists()


def test_a_pretrained_models_own_code_must_be_included_too(zoo):
    changes = {"model": {"type": "python", "class": "zoo.TinyBert", "trust_remote_code": True}}
    (finding,) = findings_of(zoo, overrides=changes)
    assert finding["config_path"] == "model.trust_remote_code"
    assert "pass `--include-package transformers_modules`" in finding["help"]
    zoo.call("train", CONFIG, "-s", "run", "--include-package", "transformers_modules", overrides=changes)
    assert finding["message"] in zoo.call("evaluate", "run", "validation.txt", status=2).stderr


@pytest.mark.parametrize(
    ("version", "cuda", "named"), [("2.9.0+cpu", None, "2.9.0 for the CPU"), ("2.14.1", "13.0", "2.14.1 for CUDA 13")]
)
def test_another_pytorch_is_refused_by_name(zoo, version, cuda, named):
    zoo.write("torch/__init__.py", MARKING)
    zoo.write("torch/version.py", f"__version__ = {version!r}\ncuda = {cuda!r}\n")
    path = {"PYTHONPATH": f"{zoo.scratch}:{ROOT}/plugins/python/tests"}
    refusal = zoo.call("check", CONFIG, status=2, environment=path).stderr
    assert f"`{sys.executable}` has PyTorch {named}, but trainer has libtorch 2." in refusal
    assert refusal.count("error[") == 1
    assert not (zoo.scratch / "imported").exists()
