"""Prints what trainer must know of this Python before it embeds it. The arguments are packages to look for.

It runs as a script, also under versions that are too old for the rest, and imports none of those packages.
"""

import importlib.util
import json
import platform
import runpy
import sys
import sysconfig
from pathlib import Path

REMOTE_CODE = "transformers_modules"
"""The package that `transformers` makes of a pretrained model's own code, under `trust_remote_code`."""


def shared_library() -> str:
    name = f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0"
    folders = [sysconfig.get_config_var("LIBDIR"), Path(sys.base_prefix, "lib")]
    return next((str(Path(folder, name)) for folder in folders if Path(folder, name).exists()), "")


def torch_build() -> "dict[str, str] | None":
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        return None
    folder = Path(spec.origin).parent
    version = runpy.run_path(str(folder / "version.py"))
    return {"version": version["__version__"], "cuda": version["cuda"] or "", "libraries": str(folder / "lib")}


def is_missing(package: str) -> bool:
    return package != REMOTE_CODE and importlib.util.find_spec(package.partition(".")[0]) is None


if __name__ == "__main__":
    sys.path.append(str(Path.cwd()))
    sys.path = [folder for folder in sys.path if Path(folder) != Path(__file__).parent]
    facts = {
        "executable": sys.executable,
        "version": platform.python_version(),
        "is_supported": sys.version_info >= (3, 10),
        "library": shared_library(),
        "torch": torch_build(),
        "missing": list(filter(is_missing, sys.argv[1:])),
    }
    print("\n" + json.dumps(facts))
