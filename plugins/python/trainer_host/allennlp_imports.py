"""Imports AllenNLP 2 on current PyTorch and transformers, and then the included packages."""

import functools
import importlib.util
import inspect
import pkgutil
import warnings
from collections.abc import Callable
from typing import Any
from unittest import mock

from . import packages
from .environment import REMOTE_CODE
from .errors import RefusalError

_OFFICIAL_MODELS = [
    "classification",
    "coref",
    "generation",
    "lm",
    "mc",
    "pair_classification",
    "rc",
    "structured_prediction",
    "tagging",
    "vision",
]


def is_installed() -> bool:
    return importlib.util.find_spec("allennlp") is not None


def _adapt_tokenizers() -> None:
    """AllenNLP passes `add_special_tokens` to a tokenizer's constructor, which current transformers rejects."""
    from allennlp.common import cached_transformers

    original = cached_transformers.get_tokenizer

    def get_tokenizer(model_name: str, add_special_tokens: bool = False, **kwargs: Any) -> Any:
        return original(model_name, **kwargs)

    cached_transformers.get_tokenizer = get_tokenizer


def _adapt_overrides() -> None:
    """Projects mark methods with `@overrides` 3, which fails on current Python. Later versions compare signatures."""
    if importlib.util.find_spec("overrides") is None:
        return
    package: Any = importlib.import_module("overrides")
    if "check_signature" in inspect.signature(package.overrides).parameters:
        package.overrides = functools.partial(package.overrides, check_signature=False)


def _confine_dotted_types() -> None:
    """Limits dotted types to included packages. AllenNLP would import any module that a config's `type` names."""
    from allennlp.common import Registrable

    original = Registrable.resolve_class_name.__func__

    def resolve_class_name(base: Any, name: str) -> Any:
        if "." not in name or name in Registrable._registry[base]:
            return original(base, name)
        found = packages.resolve(name)
        if not isinstance(found, type) or not issubclass(found, base):
            raise RefusalError("wrong-type", f"`{name}` is not a subclass of `{base.__name__}`")
        return found, None

    Registrable.resolve_class_name = classmethod(resolve_class_name)


def _import_official_models() -> None:
    """Imports allennlp-models, as AllenNLP does. A type that the project has already registered keeps its name."""
    from allennlp.common import Registrable

    original = Registrable.register.__func__

    def register(base: Any, name: str, *args: Any, **kwargs: Any) -> Callable[[type], type]:
        is_taken = name in Registrable._registry[base]
        return (lambda subclass: subclass) if is_taken else original(base, name, *args, **kwargs)

    with mock.patch.object(Registrable, "register", classmethod(register)):
        for task in _OFFICIAL_MODELS:
            _import_tree(f"allennlp_models.{task}", skipped="tools")  # Those download data when they are imported.


def _import_tree(name: str, skipped: str = "__main__") -> None:
    module = packages.import_module(name)
    for found in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if found.name not in (skipped, "__main__"):
            _import_tree(f"{name}.{found.name}", skipped)


def _import_listed(name: str) -> None:
    """As in AllenNLP, a line of `.allennlp_plugins` that names no package does not stop the command."""
    try:
        packages.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        print(f"warning: `.allennlp_plugins` lists {name!r}, but there is no such package")


@functools.cache
def import_all() -> None:
    if not is_installed():
        raise RefusalError(
            "invalid-plugin",
            "the config needs AllenNLP's types, and this Python has no AllenNLP",
            "`scripts/python-environment` sets up a Python with AllenNLP; `TRAINER_PYTHON` selects the interpreter",
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # AllenNLP uses deprecated APIs.
        for part in ("data", "models", "modules", "nn", "predictors", "training.metrics", "fairness"):
            _import_tree(f"allennlp.{part}")
    warnings.filterwarnings("ignore", module=r"allennlp(_models)?\.")
    _adapt_tokenizers()
    _adapt_overrides()
    _confine_dotted_types()
    for name, with_submodules in packages.included.items():
        if name.partition(".")[0] not in ("allennlp", "allennlp_models", REMOTE_CODE):
            _import_tree(name) if with_submodules else _import_listed(name)
    if importlib.util.find_spec("allennlp_models") is not None:
        _import_official_models()
