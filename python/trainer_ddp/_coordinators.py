"""The engine's coordinator for each process group, and the thread that publishes this rank's current line."""

import datetime
import functools
import os
import sys
import threading
import weakref

import torch
import torch.distributed as dist

from ._core import Coordinator
from ._source import frames_from, script_line
from ._structure import TORCH_FOLDER

_PUBLISH_EVERY_SECONDS = 2

_coordinators: "weakref.WeakKeyDictionary[dist.ProcessGroup, Coordinator]" = weakref.WeakKeyDictionary()
_coordinators_lock = threading.Lock()
_stopping = threading.Event()


def _gloo_group(store: dist.Store, rank: int, size: int, timeout: datetime.timedelta) -> dist.ProcessGroup:
    """Unlike `new_group`, this needs only the ranks that are in the group, and does not register it with PyTorch."""
    group = dist.ProcessGroup(store, rank, size)
    gloo = dist.ProcessGroup.BackendType.GLOO
    group._set_default_backend(gloo)
    backend = dist.ProcessGroupGloo(store, rank, size, timeout)
    for device in ("cpu", "cuda"):
        group._register_backend(torch.device(device), gloo, backend)
    return group


@functools.cache
def group_of_one() -> dist.ProcessGroup:
    return _gloo_group(dist.HashStore(), 0, 1, dist.default_pg_timeout)


def timeout_of(group: dist.ProcessGroup, device: torch.device) -> datetime.timedelta:
    options = getattr(group._get_backend(device), "options", None)
    return getattr(options, "_timeout", dist.default_pg_timeout)


def coordinator_of(group: dist.ProcessGroup, device: torch.device) -> Coordinator:
    """The first call for a group is a collective."""
    if group not in _coordinators:
        coordinator = _connect(group, device)
        with _coordinators_lock:
            _coordinators[group] = coordinator
        if group.size() > 1 and _publisher.ident is None:
            _publisher.start()
    return _coordinators[group]


def _connect(group: dist.ProcessGroup, device: torch.device) -> Coordinator:
    if group.size() == 1:
        return Coordinator(group, group, dist.HashStore(), False)
    # A script that initializes its process group twice would otherwise find stale keys in the store.
    generation = (group.get_group_store().add("trainer_ddp/generation", 1) - 1) // group.size()
    store = dist.PrefixStore(f"trainer_ddp/{generation}", group.get_group_store())
    control = _gloo_group(store, group.rank(), group.size(), timeout_of(group, device))
    outlives_ranks = os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True"
    # The coordinator has its own connection, since the script may block on the group's.
    return Coordinator(group, control, store.clone(), outlives_ranks)


def _publish() -> None:
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    folder = f"{TORCH_FOLDER}distributed{os.sep}distributed_c10d"
    is_communicating = any(inner.f_code.co_filename.startswith(folder) for inner in frames_from(frame))
    where = script_line(frame)
    del frame  # It would keep the script's tensors alive.
    with _coordinators_lock:
        coordinators = list(_coordinators.values())
    for coordinator in coordinators:
        coordinator.publish_if_idle(where, is_communicating)


def _keep_publishing() -> None:
    while not _stopping.wait(_PUBLISH_EVERY_SECONDS):
        _publish()


_publisher = threading.Thread(target=_keep_publishing, name="trainer_ddp", daemon=True)


def leave_all(has_failed: bool) -> None:
    _stopping.set()
    if _publisher.is_alive():
        _publisher.join()
    for coordinator in list(_coordinators.values()):
        coordinator.leave(has_failed)
