"""Joins several processes, so that they train one model together."""

import contextlib
import ipaddress
import re
from collections.abc import Iterator

import jax
import numpy as np
from jax.experimental import multihost_utils

from jaxsent.errors import JaxsentError, PeerError
from jaxsent.models.parts import Tree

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
