"""allennlp_parts.py OUTPUT: AllenNLP's types and options, and what the blocks of `parts.jsonnet` compute."""

import json
import sys
from pathlib import Path

import _jsonnet
import torch
from allennlp.commands.train import TrainModel
from allennlp.common import Params, Registrable
from allennlp.common.from_params import infer_method_params
from allennlp.common.util import import_module_and_submodules
from allennlp.data.data_loaders import MultiProcessDataLoader
from allennlp.nn import Activation, Initializer
from allennlp.training import Checkpointer, GradientDescentTrainer
from allennlp.training.moving_average import ExponentialMovingAverage

# Arguments that AllenNLP passes itself.
SUPPLIED = {"self", "cls", "vocab", "instances", "model_parameters", "parameters", "serialization_dir", "local_rank"}
SUPPLIED_TO = {
    "LearningRateScheduler": {"optimizer"},
    "trainer": {"model", "data_loader", "validation_data_loader", "distributed", "world_size", "ddp_accelerator"},
    "data_loader": {"reader", "data_path"},
    "config": {"ddp_accelerator"},
}
BLOCKS = {
    "config": (TrainModel, "from_partial_objects"),
    "trainer": (GradientDescentTrainer, "from_partial_objects"),
    "data_loader": (MultiProcessDataLoader, None),
    "checkpointer": (Checkpointer, None),
    "moving_average": (ExponentialMovingAverage, None),
}


def options_of(kind, cls, constructor):
    parameters = infer_method_params(cls, getattr(cls, constructor or "__init__"))
    named = {name for name, p in parameters.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    return sorted(named - SUPPLIED - SUPPLIED_TO.get(kind, set()))


def activated(block):
    return Activation.from_params(Params(dict(block)))(torch.linspace(-7, 7, 57)).tolist()


def initialized(block):
    options = dict(block)
    tensor = torch.full(options.pop("shape"), 9.0)
    initializer = Initializer.from_params(Params(options))
    torch.manual_seed(0)
    initializer(tensor)
    return tensor.flatten().tolist()


for package in ("data", "models", "modules", "nn", "training"):
    import_module_and_submodules("allennlp." + package)
for package in ("classification", "mc", "pair_classification", "tagging"):
    import_module_and_submodules("allennlp_models." + package)
blocks = json.loads(_jsonnet.evaluate_file(str(Path(__file__).with_name("parts.jsonnet"))))
result = {
    "kinds": {
        base.__name__: {name: options_of(base.__name__, *entry) for name, entry in types.items()}
        for base, types in Registrable._registry.items()
    },
    "blocks": {name: options_of(name, *entry) for name, entry in BLOCKS.items()},
    "activations": [{"block": block, "values": activated(block)} for block in blocks["activations"]],
    "initializers": [{"block": block, "values": initialized(block)} for block in blocks["initializers"]],
}
Path(sys.argv[1]).write_text(json.dumps(result))
