"""The drop-in class. PyTorch's base class validates the arguments and moves the inputs; the engine does the rest."""

import dataclasses
import inspect
import os
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NoReturn

import torch
import torch.distributed as dist
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks
from torch.distributed.algorithms.join import JoinHook
from torch.distributed.utils import _to_kwargs
from torch.nn.parallel import DistributedDataParallel as TorchDistributedDataParallel

from . import _coordinators
from ._compiling import uncompiled, uncompiled_frame
from ._findings import Finding
from ._join import ShadowJoinHook, notify_joined_ranks
from ._model import strings_of
from ._reducer import Reducer, Settings
from ._refusals import check_arguments, check_group, check_parameters, refuse

_TORCH_SIGNATURE = inspect.signature(TorchDistributedDataParallel.__init__)


def _default_group() -> dist.ProcessGroup:
    if dist.is_initialized() or int(os.environ.get("WORLD_SIZE", "1")) > 1:
        return dist.distributed_c10d._get_default_group()  # It raises PyTorch's error if there is none.
    return _coordinators.group_of_one()


class DistributedDataParallel(TorchDistributedDataParallel):
    """Takes the arguments of PyTorch's class. Any parameter may go without a gradient in any step, regardless of
    `find_unused_parameters` and `static_graph`, and mistakes that keep the model from learning are reported.

    Args:
        strict: Raise a `FindingError` in place of each warning.
        allow: Regular expressions for the names of parameters that may go without a gradient.
        ignore: The codes of findings that are not to be reported.
        average_buffers: Give all ranks the mean of their buffers after each step, and not rank 0's.
        stall_timeout: The seconds after which any wait for another rank is a warning. The default is half of the
            process group's timeout.
    """

    _defaults: ClassVar[dict[str, Any]] = {}
    """The arguments of `install`."""
    reducer: Any

    def __init__(
        self,
        module: torch.nn.Module,
        *args: Any,
        strict: bool | None = None,
        allow: Iterable[str] = (),
        ignore: Iterable[str] | None = None,
        average_buffers: bool = False,
        stall_timeout: float | None = None,
        **kwargs: Any,
    ) -> None:
        arguments = _TORCH_SIGNATURE.bind(self, module, *args, **kwargs).arguments
        del arguments["self"]
        check_arguments(arguments)
        if arguments.get("process_group") is None and arguments.get("device_mesh") is None:
            arguments["process_group"] = _default_group()
        super().__init__(**{**arguments, "init_sync": False})
        check_group(self.process_group)
        self._check_wrapped_parameters()
        if average_buffers and not self.broadcast_buffers:
            raise ValueError("`average_buffers=True` needs buffer synchronization, which another argument turns off")
        if stall_timeout is None:
            stall_timeout = _coordinators.timeout_of(self.process_group, self.device).total_seconds() / 2
        elif not stall_timeout > 0:
            raise ValueError(f"`stall_timeout` is {stall_timeout}, but must be a positive number of seconds")
        self._settings = Settings(
            init_sync=arguments.get("init_sync", True),
            init_sync_buffers=self.broadcast_buffers or arguments.get("forward_sync_buffers") is not None,
            bucket_cap_mb=max(self.bucket_bytes_cap, 1) / 2**20,
            bucket_cap_mb_list=tuple(arguments.get("bucket_cap_mb_list") or ()),
            gradient_as_bucket_view=self.gradient_as_bucket_view,
            batched_grad_copy=arguments.get("batched_grad_copy", False),
            skip_unused=self.skip_all_reduce_unused_params,
            strict=self._defaults.get("strict", False) if strict is None else strict,
            allow=strings_of("allow", allow),
            ignore=strings_of("ignore", self._defaults.get("ignore", ()) if ignore is None else ignore),
            average_buffers=average_buffers,
            stall_timeout=stall_timeout,
        )
        self.reducer = Reducer(self._settings)
        self.reducer.engine(self)

    @property
    def findings(self) -> list[Finding]:
        """The findings on this rank so far, including those that another rank printed."""
        return [] if self.reducer.started is None else list(self.reducer.started.findings())

    def check(self) -> list[Finding]:
        """Runs the checks that a short loop would otherwise get only at exit, and returns all findings."""
        if self.reducer.started is not None:
            self.reducer.started.check()
        return self.findings

    @uncompiled_frame
    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        with torch.autograd.profiler.record_function("DistributedDataParallel.forward"):
            inputs, kwargs = self._prepare_inputs(inputs, kwargs)
            engine = self.reducer.begin_forward(self, inputs, kwargs)
            output = None
            try:
                output = self._run_ddp_forward(*inputs, **kwargs)  # type: ignore[no-untyped-call]
            finally:
                self.reducer.end_forward(self, engine, output)
            return output

    def _check_wrapped_parameters(self) -> None:
        check_parameters({n: p for n, p in self.module.named_parameters() if n not in self.parameters_to_ignore})

    @uncompiled
    def _prepare_inputs(self, inputs: Any, kwargs: Any) -> Any:
        if not self._lazy_init_ran:
            self._lazy_init_ran = True
            self._check_wrapped_parameters()
        if self.device_type == "cuda" and torch.is_grad_enabled() and torch.cuda.is_current_stream_capturing():
            refuse("training inside a CUDA graph", "capture the module alone, with `make_graphed_callables`")
        notify_joined_ranks(self, in_forward=True)
        if not self.device_ids:
            return inputs, kwargs
        device = torch.device(self.device_type, self.device_ids[0])
        moved_inputs, moved_kwargs = _to_kwargs(inputs, kwargs, device, self.use_side_stream_for_tensor_copies)
        return (moved_inputs[0], moved_kwargs[0]) if moved_inputs else (inputs, kwargs)

    def register_comm_hook(self, state: object, hook: Callable[..., Any]) -> None:
        self._check_comm_hook(hook)  # type: ignore[no-untyped-call]
        if self._comm_hooks:
            raise RuntimeError("register_comm_hook or register_builtin_comm_hook can only be called once.")
        if any(getattr(part, "sparse", False) is True for part in self.module.modules()):
            refuse("`register_comm_hook` for a model with sparse gradients")
        self.reducer.engine(self).set_communication_hook(state, hook)
        self._comm_hooks.append((hook, state))

    def _register_builtin_comm_hook(self, comm_hook_type: dist.BuiltinCommHookType) -> None:
        compresses = comm_hook_type == dist.BuiltinCommHookType.FP16_COMPRESS
        hook = default_hooks.fp16_compress_hook if compresses else default_hooks.allreduce_hook
        self.register_comm_hook(self.process_group, hook)

    def join_hook(self, **kwargs: Any) -> JoinHook:
        return ShadowJoinHook(self, kwargs.get("divide_by_initial_world_size", True))

    def __setstate__(self, state: dict[str, Any]) -> None:
        torch.nn.Module.__setstate__(self, state)
        self.process_group = _default_group()
        self.logger = None
        self.reducer = Reducer(dataclasses.replace(self._settings, init_sync=False))

    def _check_default_group(self) -> None:
        if dist.is_initialized() or self.process_group is not _coordinators.group_of_one():
            super()._check_default_group()  # type: ignore[no-untyped-call]

    def _ddp_init_helper(self, *_: object) -> None:
        """PyTorch's version also builds its Reducer, which the engine replaces."""
        self._passing_sync_batchnorm_handle(self.module)  # type: ignore[no-untyped-call]

    def _set_static_graph(self) -> None:
        """Only sets the flag, since the engine always supports what `static_graph` enables."""
        self.static_graph = True

    def _get_ddp_logging_data(self) -> dict[str, Any]:
        data = {
            "module_name": type(self.module).__name__,
            "world_size": self.process_group.size(),
            "rank": self.process_group.rank(),
            "backend_name": self.process_group.name(),
            "bucket_cap_bytes": self.bucket_bytes_cap,
            "iteration": 0 if self.reducer.started is None else self.reducer.started.steps(),
        }
        if self._comm_hooks:
            data["comm_hook"] = self._comm_hooks[0][0].__qualname__
        return data

    def _register_buffer_comm_hook(self, *_: object, **__: object) -> NoReturn:
        refuse("`_register_buffer_comm_hook`", "`average_buffers=True` gives the buffers' mean")

    def _register_fused_optim(self, *_: object, **__: object) -> NoReturn:
        refuse("`_register_fused_optim`", "step the optimizer after `backward`")

    def _update_process_group(self, *_: object, **__: object) -> NoReturn:
        refuse("`_update_process_group`", "wrap the module again")
