"""Shares training between processes and devices, by data parallelism over a mesh."""

import contextlib
import functools
import ipaddress
import re
from collections.abc import Callable, Iterator, Sequence

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxsent.batching.batches import Batch
from jaxsent.errors import JaxsentError, PeerError
from jaxsent.models.parts import Tree

_WHOLE, _SPLIT = PartitionSpec(), PartitionSpec("data")
# Words are gathered and updated on every device; the trees and their targets are shared out.
_SHARED_OUT = "layout", "targets", "sets", "corpus_ids", "contexts", "context_slots"
_BATCH = Batch._make(_SPLIT if name in _SHARED_OUT else _WHOLE for name in Batch._fields)
_SECONDS_TO_JOIN = 300
_LOST = re.compile("gloo|nccl|connection|coordination|heartbeat", re.IGNORECASE)


def join(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """Make this process one of several. With no arguments, JAX asks Slurm or the TPU for them."""
    host, _, port = (coordinator or "").rpartition(":")
    if coordinator is not None and not (
        host and port.isdigit() and process_id in range(processes or 0)
    ):
        raise JaxsentError(
            "--coordinator=HOST:PORT needs --processes=N, and a --process_id from 0 to N - 1"
        )
    # Its handler would swallow the SIGTERM with which a scheduler ends or requeues a job.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        jax.distributed.initialize(
            coordinator,
            processes,
            process_id,
            cluster_detection_method="deactivate" if coordinator else None,
            initialization_timeout=_SECONDS_TO_JOIN,
            # Otherwise JAX would listen on every interface.
            coordinator_bind_address=coordinator if _is_loopback(host) else None,
        )
    except (RuntimeError, ValueError) as error:
        raise JaxsentError(f"could not join the other processes: {error}") from None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def is_first() -> bool:
    """Say whether this is the one process that reads and writes the work directory."""
    return jax.process_index() == 0


def from_first(arrays: Tree) -> Tree:
    """Return the first process's arrays, in every process."""
    return multihost_utils.broadcast_one_to_all(arrays) if jax.process_count() > 1 else arrays


@contextlib.contextmanager
def all_or_none() -> Iterator[None]:
    """Make a block fail in every process if it fails in one, so that none waits for ever."""
    failed = True
    try:
        yield
        failed = False
    finally:
        if jax.process_count() > 1:
            failures = multihost_utils.process_allgather(np.array(failed))
            if not failed and failures.any():
                raise JaxsentError(f"process {failures.argmax()} could not start; see its message")


def in_use() -> Sequence[jax.Device]:
    """Return the devices to share a minibatch between: all, unless `jax.default_device` is set."""
    return () if jax.config.values["jax_default_device"] else jax.devices()


def mesh_of(devices: Sequence[jax.Device]) -> Mesh | None:
    """Return a mesh with one axis for data parallelism, or None for a lone device."""
    return Mesh(np.array(devices), ("data",)) if len(devices) > 1 else None


def replicated(mesh: Mesh | None, arrays: Tree) -> Tree:
    """Put a copy of the arrays on every device."""
    return jax.device_put(arrays) if mesh is None else _place(mesh, _WHOLE, arrays)


def shared_out(mesh: Mesh | None, batch: Batch) -> Batch:
    """Put a shard of the batch on each device. Each process packs it all, and places its part."""
    return batch if mesh is None else Batch(*map(functools.partial(_place, mesh), _BATCH, batch))


def local(arrays: Tree) -> Tree:
    """Return this process's copy of replicated arrays, for use on one device."""
    return jax.tree.map(lambda array: array.addressable_data(0), arrays)


def mean_over_shards(mesh: Mesh | None, function: Callable[..., Tree]) -> Callable[..., Tree]:
    """Turn f(batch, anything replicated) into its mean over a batch's shards."""
    if mesh is None:
        return function

    def on_one(batch: Batch, rest: object) -> Tree:
        own = jax.tree.map(lambda a: a[0], {name: getattr(batch, name) for name in _SHARED_OUT})
        return jax.lax.pmean(function(batch._replace(**own), rest), "data")

    return jax.shard_map(
        on_one, mesh=mesh, in_specs=(_BATCH, _WHOLE), out_specs=_WHOLE, check_vma=False
    )


def _place(mesh: Mesh, spec: PartitionSpec, arrays: Tree) -> Tree:
    sharding = NamedSharding(mesh, spec)
    return jax.tree.map(
        lambda a: jax.make_array_from_process_local_data(sharding, np.asarray(a), np.shape(a)),
        arrays,
    )


@contextlib.contextmanager
def watched() -> Iterator[None]:
    """Turn the failure of a collective operation into one message."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if not jax.distributed.is_initialized() or not _LOST.search(str(error)):
            raise
        raise PeerError(
            "another process has died or cannot be reached; run the same commands again to resume"
        ) from None
