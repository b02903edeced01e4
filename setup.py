"""Compiles the extension module of `trainer-ddp` against the PyTorch that is installed. pyproject.toml has the rest."""

import importlib.util
import os
import runpy
import shlex
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
BUILD = Path("build/python")
FOLDERS = ["python/src", "trainer/ddp", "trainer/base", "trainer/diagnosis", "trainer/distributed", "trainer/engine"]
LEFT_OUT = {"backends.cpp", "explanations.cpp"}
BYTES_PER_COMPILER = 3 << 30
JSON_HEADERS = "nlohmann-json==3.12.0 --hash=sha256:5f6132720fb25d0d70bf0742f8397b49a540dcc193e7312a914f6aa49f054810"
WHEEL = "wheel==0.45.1 --hash=sha256:708e7481cc80179af0e556bbf0cc00b8444c7321e2700b8d8580231d13017248"


def fetch(requirement: str) -> Path:
    """Installs a build dependency into the build folder, since pip installs none under `--no-build-isolation`."""
    name = requirement.partition("=")[0]
    folder = ROOT / BUILD / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        listing = folder.with_suffix(".txt")
        listing.write_text(requirement, encoding="utf-8")
        install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", str(folder), "-r", str(listing)]
        if subprocess.run(install, check=False).returncode != 0:
            sys.exit(f"error: the build needs {name}, which is not installed, and pip cannot fetch it")
    return folder


def require_torch() -> None:
    if importlib.util.find_spec("torch") is None:
        sys.exit("error: trainer-ddp is built against your own PyTorch: install that, and pass --no-build-isolation")
    import torch

    if tuple(map(int, torch.__version__.split(".")[:2])) < (2, 10):
        sys.exit(f"error: trainer-ddp needs PyTorch 2.10 or later, but this is {torch.__version__}")


def job_count() -> int:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return int(os.environ.get("MAX_JOBS", max(1, min(len(os.sched_getaffinity(0)), memory // BYTES_PER_COMPILER))))


def compiles(command: list[str], source: str) -> bool:
    checked = subprocess.run([*command, "-E", "-xc++", "-"], input=source, capture_output=True, text=True, check=False)
    return checked.returncode == 0


def compile_command(compiler: list[str], libraries: Path) -> list[str]:
    if shutil.which(compiler[0]) is None or not compiles(compiler, "#if __GNUC__ < 12 && !__clang__\n#error\n#endif"):
        sys.exit(f"error: trainer-ddp needs GCC 12 or later, which `{compiler[0]}` is not; set CXX to one")
    command = [*compiler, "-std=c++20", "-O2", "-fPIC", "-fvisibility=hidden", f"-I{ROOT}"]
    command += ["-DNDEBUG", "-DFMT_HEADER_ONLY", "-DUSE_C10D_GLOO", "-DUSE_DISTRIBUTED"]
    headers = libraries.parent / "include"  # With the pybind11 and the {fmt} that this PyTorch was built with.
    for folder in (headers, headers / "torch/csrc/api/include", sysconfig.get_path("include")):
        command += ["-isystem", str(folder)]
    command += shlex.split(os.environ.get("CXXFLAGS", ""))
    if not compiles(command, "#include <Python.h>"):
        sys.exit("error: Python's headers are missing; Debian and Ubuntu have them in python3-dev")
    if not compiles(command, "#include <nlohmann/json.hpp>\n#if NLOHMANN_JSON_VERSION_MINOR < 11\n#error\n#endif"):
        found = next(fetch(JSON_HEADERS).glob("**/nlohmann/json.hpp"))
        command += ["-isystem", str(found.parents[1])]
    return command


class BuildExtension(build_ext):
    """setuptools would compile one file at a time, and with the flags that Python itself was built with."""

    def build_extension(self, ext: Extension) -> None:
        torch_build = runpy.run_path(str(ROOT / "python/trainer_ddp/_torch_build.py"))
        libraries = torch_build["library_folder"]()
        compiler = shlex.split(os.environ.get("CXX", "c++"))
        command = compile_command(compiler, libraries)
        scratch = Path(self.build_temp)
        scratch.mkdir(parents=True, exist_ok=True)

        def compile_unit(folders: list[str]) -> str:
            sources = [path for folder in folders for path in sorted((ROOT / folder).glob("*.cpp"))]
            unit = scratch / f"{Path(folders[0]).name}.cpp"
            includes = (f'#include "{path.relative_to(ROOT)}"\n' for path in sources if path.name not in LEFT_OUT)
            unit.write_text("".join(includes), encoding="utf-8")
            subprocess.run([*command, "-c", str(unit), "-o", f"{unit}.o"], check=True)
            return f"{unit}.o"

        # One translation unit for each job, since most of a unit's time goes into PyTorch's headers.
        jobs = min(job_count(), len(FOLDERS))
        units = [FOLDERS[first::jobs] for first in range(jobs)]
        with ThreadPoolExecutor(jobs) as pool:
            objects = list(pool.map(compile_unit, units))
        module = Path(self.get_ext_fullpath(ext.name))
        module.parent.mkdir(parents=True, exist_ok=True)
        # The module needs no RPATH, since `import torch` has already loaded these libraries.
        linked = [str(libraries / f"lib{name}.so") for name in ("torch_python", "torch_cpu", "c10")]
        subprocess.run([*compiler, "-shared", *objects, *linked, "-o", str(module)], check=True)
        module.with_name(torch_build["STAMP"]).write_text(torch_build["torch_build"](), encoding="utf-8")


def commands() -> dict[str, Any]:
    found: dict[str, Any] = {"build_ext": BuildExtension}
    # A new environment of Python 3.10 or 3.11 has a setuptools that cannot write a wheel by itself.
    if not any(map(importlib.util.find_spec, ["setuptools.command.bdist_wheel", "wheel"])):
        sys.path.append(str(fetch(WHEEL)))
        found["bdist_wheel"] = importlib.import_module("wheel.bdist_wheel").bdist_wheel
    return found


require_torch()
setup(
    ext_modules=[Extension("trainer_ddp._core", sources=[])],
    cmdclass=commands(),
    options={"build": {"build_base": str(BUILD)}},
)
