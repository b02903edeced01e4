"""Constructors' signatures as JSON, against which C++ checks a config."""

import ast
import collections.abc
import inspect
import json
import re
import textwrap
import types
import typing
from collections.abc import Callable, Collection
from typing import Any

Shape = dict[str, Any]
"""What a value must look like: `is` names its type, and `of` has the shapes of its parts."""

ANY: Shape = {"is": "any"}
_SCALARS = {bool: "boolean", int: "integer", float: "number", str: "string"}
_LISTS = (list, set, collections.abc.Iterable, collections.abc.Sequence)
_MAPS = (dict, collections.abc.Mapping)


def _only_forwards(function: Callable[..., Any], name: str) -> bool:
    """Whether a constructor's `**name` goes to that of a base class, and nowhere else."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError, TypeError):
        return False
    uses = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == name]
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    passed = [word.value for call in calls if getattr(call.func, "attr", "") == "__init__" for word in call.keywords]
    return bool(uses) and all(use in passed for use in uses)


def _parameters_of(owner: type, method: str | None) -> tuple[dict[str, inspect.Parameter], bool]:
    """The parameters of `method` or the constructor, and whether it accepts arbitrary keywords too."""
    constructors = [vars(base)["__init__"] for base in owner.__mro__[:-1] if "__init__" in vars(base)]
    found: dict[str, inspect.Parameter] = {}
    for depth, function in enumerate([getattr(owner, method)] if method else constructors):
        if getattr(function, "__module__", "") == "torch.nn.modules.module":  # It rejects any `**kwargs`.
            break
        parameters = list(inspect.signature(function).parameters.values())[0 if method else 1 :]
        for parameter in parameters:
            if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
                continue
            # The subclass may supply what its base requires.
            is_inherited = depth > 0 and parameter.default is parameter.empty
            found.setdefault(parameter.name, parameter.replace(default=None) if is_inherited else parameter)
        rest = next((parameter.name for parameter in parameters if parameter.kind == parameter.VAR_KEYWORD), None)
        if rest is None:
            break
        if method or not _only_forwards(function, rest):
            return found, True
    return found, False


def _first_sentence(text: str) -> str:
    return re.split(r"(?<=\.) (?=[A-Z])", " ".join(text.strip().partition("\n\n")[0].split()))[0]


def _doc_of(name: str, docstring: str) -> str:
    """An argument's description, from a docstring in NumPy, AllenNLP or Google style."""
    entry = re.search(rf"^( *){name} :.*\n((?:\1 +\S.*\n?)+)|^( +){name}(?: \(.*\))?: (.*)", docstring, re.MULTILINE)
    return _first_sentence(entry[2] or entry[4]) if entry else ""


def _as_json(default: object) -> object:
    try:
        return json.loads(json.dumps(default, allow_nan=False))
    except (TypeError, ValueError):
        return None


class Signatures:
    def shape_of(self, annotation: Any) -> Shape:
        origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
        if isinstance(annotation, type) and annotation in _SCALARS:
            return {"is": _SCALARS[annotation]}
        parts = [self.shape_of(argument) for argument in arguments if argument is not type(None)]
        if origin in (typing.Union, types.UnionType):
            return parts[0] if len(parts) == 1 else {"is": "union", "of": parts}
        if origin in _LISTS and len(parts) == 1:
            return {"is": "list", "of": parts}
        if origin in _MAPS and len(parts) == 2:
            return {"is": "map", "of": parts[1:]}
        return {"is": "tuple", "of": parts} if origin is tuple and parts and ... not in arguments else ANY

    def block_of(self, owner: type, method: str | None = None, supplied: Collection[str] = ()) -> dict[str, Any]:
        """The keys of a class's block. Those that are `supplied` come from trainer."""
        parameters, is_open = _parameters_of(owner, method)
        docstring = inspect.cleandoc((getattr(owner, method) if method else owner).__doc__ or "")
        options = []
        for name, parameter in parameters.items():
            if name in supplied:
                continue
            is_required = parameter.default is parameter.empty
            options.append(
                {
                    "name": name,
                    "doc": _doc_of(name, docstring) or f"An argument of `{owner.__name__}`.",
                    "shape": self.shape_of_parameter(parameter),
                    "required": is_required,
                    "default": None if is_required else _as_json(parameter.default),
                }
            )
        doc = "" if docstring.startswith("#") else _first_sentence(docstring)
        return {"doc": doc or f"`{owner.__module__}.{owner.__qualname__}`.", "options": options, "open": is_open}

    def shape_of_parameter(self, parameter: inspect.Parameter) -> Shape:
        """Python does not enforce an annotation, so one that the default value contradicts is ignored."""
        annotation, default = parameter.annotation, type(parameter.default)
        if isinstance(annotation, str):
            annotation = {scalar.__name__: scalar for scalar in _SCALARS}.get(annotation)
        is_contradicted = default in _SCALARS and default is not annotation and (annotation, default) != (float, int)
        return ANY if isinstance(annotation, type) and is_contradicted else self.shape_of(annotation)


def first_parameter_of(owner: type) -> str | None:
    return next(iter(_parameters_of(owner, None)[0]), None)
