"""Where training runs: the backend, the processes that share it, and a mesh of their devices."""

import contextlib
import functools
import ipaddress
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxsent.batching.batches import Batch
from jaxsent.errors import JaxsentError

_WHOLE, _SPLIT = PartitionSpec(), PartitionSpec("data")
# Words are gathered and updated on every device; the trees and their targets are shared out.
_BATCH = Batch(_WHOLE, _SPLIT, _SPLIT, _WHOLE, _SPLIT, _SPLIT, _WHOLE, _WHOLE)  # type: ignore[arg-type]
_SECONDS_TO_JOIN = 300
_LOST = re.compile("gloo|nccl|connection|coordination|heartbeat", re.IGNORECASE)


class PeerError(JaxsentError):
    """After this a process must leave at once, or JAX would wait for the others to."""


def join(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """Makes this process one of several. With no arguments, JAX asks Slurm or the TPU for them."""
    options: dict[str, Any] = {}
    if coordinator is not None:
        host, _, port = coordinator.rpartition(":")
        if not (host and port.isdigit() and process_id in range(processes or 0)):
            raise JaxsentError(
                "--coordinator=HOST:PORT needs --processes=N, and a --process_id from 0 to N - 1"
            )
        options["cluster_detection_method"] = "deactivate"
        if _is_loopback(host):  # JAX would listen on every interface.
            options["coordinator_bind_address"] = coordinator
    # Its handler would swallow the SIGTERM with which a scheduler ends or requeues a job.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        jax.distributed.initialize(
            coordinator, processes, process_id, initialization_timeout=_SECONDS_TO_JOIN, **options
        )
    except (RuntimeError, ValueError) as error:
        raise JaxsentError(f"could not join the other processes: {error}") from None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def is_first() -> bool:
    """Whether this is the one process that reads and writes the work directory."""
    return jax.process_index() == 0


def from_first(arrays: Any) -> Any:
    """The first process's arrays, in every process."""
    return multihost_utils.broadcast_one_to_all(arrays) if jax.process_count() > 1 else arrays


@contextlib.contextmanager
def all_or_none() -> Iterator[None]:
    """If the block fails in one process it fails in all, so that none waits for ever."""
    failed = True
    try:
        yield
        failed = False
    finally:
        if jax.process_count() > 1:
            failures = multihost_utils.process_allgather(np.array(failed))
            if not failed and failures.any():
                raise JaxsentError(f"process {failures.argmax()} could not start; see its message")


def mesh_of(devices: Sequence[Any]) -> Mesh | None:
    """One axis of data parallelism, or None for a lone device."""
    return Mesh(np.array(devices), ("data",)) if len(devices) > 1 else None


def replicated(mesh: Mesh | None, arrays: Any) -> Any:
    """A copy on every device."""
    return jax.device_put(arrays) if mesh is None else _place(mesh, _WHOLE, arrays)


def shared_out(mesh: Mesh | None, batch: Batch) -> Batch:
    """A shard on each device. Every process packs the whole batch and places its own part."""
    return batch if mesh is None else Batch(*map(functools.partial(_place, mesh), _BATCH, batch))


def local(arrays: Any) -> Any:
    """This process's copy of replicated arrays, which computations on one device can use."""
    return jax.tree.map(lambda array: array.addressable_data(0), arrays)


def mean_over_shards(mesh: Mesh | None, function: Callable[..., Any]) -> Callable[..., Any]:
    """Turns f(batch, anything replicated) into its mean over a batch's shards."""
    if mesh is None:
        return function

    def on_one(batch: Batch, rest: Any) -> Any:
        own = jax.tree.map(lambda a: a[0], batch._replace(rows=None, vectors=None))  # type: ignore[arg-type]
        own = own._replace(rows=batch.rows, vectors=batch.vectors)
        return jax.lax.pmean(function(own, rest), "data")

    return jax.shard_map(
        on_one, mesh=mesh, in_specs=(_BATCH, _WHOLE), out_specs=_WHOLE, check_vma=False
    )


def _place(mesh: Mesh, spec: Any, arrays: Any) -> Any:
    sharding = NamedSharding(mesh, spec)
    return jax.tree.map(
        lambda a: jax.make_array_from_process_local_data(sharding, np.asarray(a), np.shape(a)),
        arrays,
    )


@contextlib.contextmanager
def watched() -> Iterator[None]:
    """Turns the failure of a collective operation into one message."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if not jax.distributed.is_initialized() or not _LOST.search(str(error)):
            raise
        raise PeerError(
            "another process has died or cannot be reached; run the same commands again to resume"
        ) from None
