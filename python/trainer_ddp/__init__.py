"""A drop-in replacement for PyTorch's `DistributedDataParallel` that avoids or diagnoses its common failures.

from trainer_ddp import DistributedDataParallel
"""

from ._torch_build import require_same_build

require_same_build()

from ._diagnose import diagnose  # noqa: E402
from ._findings import Finding, FindingError  # noqa: E402
from ._install import install, uninstall  # noqa: E402
from ._parallel import DistributedDataParallel  # noqa: E402

__all__ = ["DistributedDataParallel", "Finding", "FindingError", "diagnose", "install", "uninstall"]

# Tracebacks and pickles then have the public names.
for _public in (DistributedDataParallel, Finding, FindingError):
    _public.__module__ = __name__
