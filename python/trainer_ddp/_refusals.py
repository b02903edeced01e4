"""Features of PyTorch's class that are not supported. Each raises a `NotImplementedError` that names it."""

from collections.abc import Mapping
from typing import Any, NoReturn

import torch

_KNOWN_ARGUMENTS = {
    "batched_grad_copy",
    "broadcast_buffers",
    "bucket_cap_mb",
    "bucket_cap_mb_list",
    "check_reduction",
    "device_ids",
    "device_mesh",
    "dim",
    "find_unused_parameters",
    "forward_sync_buffers",
    "gradient_as_bucket_view",
    "init_sync",
    "module",
    "output_device",
    "process_group",
    "skip_all_reduce_unused_params",
    "static_graph",
}
_ALTERNATIVES = {"mixed_precision": "use `torch.autocast`"}


def refuse(what: str, instead: str = "use PyTorch's class for this model") -> NoReturn:
    raise NotImplementedError(f"trainer_ddp does not support {what}; {instead}")


def check_arguments(arguments: Mapping[str, Any]) -> None:
    """Also rejects any argument that a later PyTorch adds."""
    for name, value in arguments.items():
        if name not in _KNOWN_ARGUMENTS and value is not None:
            refuse(f"`{name}`", _ALTERNATIVES.get(name, "leave it out, or use PyTorch's class for this model"))
    mesh = arguments.get("device_mesh")
    if mesh is not None and mesh._get_root_mesh() != mesh:
        refuse("a `device_mesh` that is a part of a larger one")
    if torch._dynamo.utils.get_optimize_ddp_mode() == "python_reducer":
        refuse('`torch._dynamo.config.optimize_ddp = "python_reducer"`', "leave that at its default")


def check_group(group: torch.distributed.ProcessGroup) -> None:
    if group.name() in ("fake", "threaded"):
        refuse(f"the `{group.name()}` process group")


def check_parameters(parameters: Mapping[str, torch.Tensor]) -> None:
    for name, parameter in parameters.items():
        if torch._C._dispatch_keys(parameter).has(torch._C.DispatchKey.Python):
            refuse(f"`{type(parameter).__name__}` parameters, such as `{name}`")
        if hasattr(parameter, "_in_backward_optimizers"):
            refuse(f"`_apply_optimizer_in_backward`, which `{name}` has", "step the optimizer after `backward`")
