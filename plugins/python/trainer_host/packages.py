"""The packages that the user has included. A config or an archive can name classes only from these."""

import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from .errors import RefusalError
from .process import before_fork

included: dict[str, bool] = {}
"""By name, whether its submodules are imported for the types that they register."""


def include(packages: list[tuple[str, bool]]) -> None:
    included.update(packages)


def is_included(module: str) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for package in included)


def import_module(name: str) -> ModuleType:
    """The working folder comes first for the user's own packages, and last for what they import later."""
    folder = str(Path.cwd())
    sys.path.insert(0, folder)
    try:
        with before_fork():
            return importlib.import_module(name)
    finally:
        sys.path.remove(folder)


def _require_included(module: str, subject: str) -> None:
    if not is_included(module):
        raise RefusalError(
            "invalid-plugin",
            f"{subject} is not in an included package",
            f"if you trust that code, pass `--include-package {module.partition('.')[0]}`",
        )


def resolve(name: str) -> Any:
    """The class or function with a dotted name. It must be defined in an included package, not just imported there."""
    module_name, _, attribute = name.rpartition(".")
    if not module_name or not all(map(str.isidentifier, name.split("."))) or "__main__" in name:
        raise RefusalError("unknown-type", f"`{name}` is not a dotted name, such as `my_package.MyClass`")
    _require_included(module_name, f"`{name}`")
    try:
        module = import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise
        raise RefusalError("unknown-type", f"there is no module `{error.name}`") from None
    if not hasattr(module, attribute):
        own = (key for key, value in vars(module).items() if is_included(getattr(value, "__module__", None) or ""))
        raise RefusalError("unknown-type", f"`{module_name}` has no `{attribute}`", f"it has {', '.join(own)}")
    found = getattr(module, attribute)
    home = getattr(found, "__module__", None) or getattr(found, "__name__", type(found).__module__)
    _require_included(str(home), f"`{name}` comes from `{home}`, which")
    return found
