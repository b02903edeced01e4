"""Finds where a module's parts are defined, from its classes and their source. The `python` plugin shares this file."""

import ast
import inspect
import linecache
import os
import site
import sysconfig
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from torch import nn

TORCH_FOLDER = f"{Path(torch.__file__).parent}{os.sep}"
HIDDEN_FILES = (TORCH_FOLDER, f"{Path(__file__).parent}{os.sep}", "<eval_with_key>", "<frozen ")
"""Path prefixes of the files that a finding never points at."""
_LIBRARIES = tuple(f"{folder}{os.sep}" for folder in [sysconfig.get_path("stdlib"), *site.getsitepackages()])
_MODEL_LIBRARIES = {
    "diffusers",
    "fairseq",
    "open_clip",
    "sentence_transformers",
    "timm",
    "torchaudio",
    "torchvision",
    "transformers",
}
"""Users take these libraries' modules as they are, so an unused part of one is not the user's mistake."""
_MAX_CONTAINER_DEPTH = 3


class Location(NamedTuple):
    """Lines and columns count from 1, and 0 is unknown."""

    file: str
    line: int
    column: int = 0
    length: int = 0


def is_library(file: str) -> bool:
    return file.startswith(HIDDEN_FILES) or file.startswith(_LIBRARIES)


def _methods(owner: type) -> Iterator[tuple[str, ast.AST]]:
    """The file and the AST of each method of a class, with the constructors first."""
    members = (member for base in owner.__mro__ for member in vars(base).values())
    codes = [inspect.unwrap(member).__code__ for member in members if inspect.isfunction(member)]
    for code in sorted(codes, key=lambda code: code.co_name != "__init__"):
        if is_library(code.co_filename):
            continue
        try:
            tree = ast.parse("".join(linecache.getlines(code.co_filename)))
        except SyntaxError:  # The file has changed since it was imported.
            continue
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
                first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
                if first_line == code.co_firstlineno:
                    yield code.co_filename, node


def _assignment_of(owner: type, attribute: str) -> Location | None:
    """Where the user's own code of a class sets `self.<attribute>`."""
    for file, method in _methods(owner):
        for node in ast.walk(method):
            if not (isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and node.attr == attribute):
                continue
            if isinstance(node.value, ast.Name) and node.value.id == "self":
                length = (node.end_col_offset or node.col_offset) - node.col_offset
                return Location(file, node.lineno, node.col_offset + 1, length)
    return None


def _tensors_in(value: object, path: str, depth: int = 0) -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(value, torch.Tensor):
        yield path, value
    elif isinstance(value, nn.Module):
        yield from value.named_parameters(prefix=path)
    elif isinstance(value, dict | list | tuple) and depth < _MAX_CONTAINER_DEPTH:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _tensors_in(item, f"{path}[{key!r}]", depth + 1)


class Structure:
    """The class of each submodule, by name. It keeps no reference to the module."""

    def __init__(self, module: nn.Module) -> None:
        self._classes = {name: type(part) for name, part in module.named_modules(remove_duplicate=False)}

    def _owners(self, name: str) -> Iterator[tuple[type, str]]:
        """For each component of a dotted name: the class of the module that owns it, and the attribute's name."""
        parts = name.split(".")
        for depth, attribute in enumerate(parts):
            if owner := self._classes.get(".".join(parts[:depth])):
                yield owner, attribute

    def is_from_library(self, name: str) -> bool:
        return any(owner.__module__.partition(".")[0] in _MODEL_LIBRARIES for owner, _ in self._owners(name))

    def definition_of(self, name: str) -> Location | None:
        """The innermost assignment in the user's code that leads to a module or a parameter."""
        return next(filter(None, (_assignment_of(*step) for step in reversed(list(self._owners(name))))), None)

    def find_attribute(
        self, module: nn.Module, is_wanted: Callable[[torch.Tensor], bool]
    ) -> tuple[str, Location | None] | None:
        """Where `module` keeps a tensor that it has not registered."""
        for prefix, part in module.named_modules():
            for attribute, value in vars(part).items():
                if attribute in ("_modules", "_parameters", "_buffers"):
                    continue
                path = f"{prefix}.{attribute}" if prefix else attribute
                for name, candidate in _tensors_in(value, path):
                    if is_wanted(candidate):
                        return name, self.definition_of(path)
        return None
