"""Identifies the PyTorch build. The extension module works only with the build that it was compiled against."""

from pathlib import Path

import torch

STAMP = "built_for.txt"


def library_folder() -> Path:
    """Where libtorch really is. In conda's build that is the environment's `lib`, and not in the package."""
    return (Path(torch.__file__).parent / "lib" / "libtorch_cpu.so").resolve().parent


def torch_build() -> str:
    """Such as "torch 2.14.1+cu130 from pip". conda's and pip's builds of one version have different internals."""
    is_in_package = library_folder().parent.name == "torch"
    return f"torch {torch.__version__} from {'pip' if is_in_package else 'conda'}"


def require_same_build() -> None:
    stamp = Path(__file__).with_name(STAMP)
    built_for = stamp.read_text(encoding="utf-8") if stamp.exists() else "no torch yet"
    if built_for != torch_build():
        raise ImportError(
            f"trainer-ddp was built for {built_for}, but this is {torch_build()}; "
            "build it again with `pip install --no-build-isolation --no-cache-dir --force-reinstall --no-deps SOURCE`"
        )
