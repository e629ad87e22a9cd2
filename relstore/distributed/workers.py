"""The connection to a Dask scheduler, and its failures as clear errors."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from pkgutil import resolve_name
from typing import Any

from distributed import Client, Future, KilledWorker, Security, wait
from distributed.comm import CommClosedError, get_address_host

from relstore import __version__
from relstore._util.arrays import chunks
from relstore.errors import OptionError, RelstoreError

# In seconds. A scheduler that is there answers at once, a worker takes a few to start, and one that a
# job queue restarts, or that is writing its memory to disk, may take a minute.
CONNECT_WAIT = 4.0
FIRST_WORKER_WAIT = 10.0
WORKER_WAIT = 120.0
_CHECK_EVERY = 1.0
_FAN_IN = 8  # values that one task merges: few enough to fit in a worker's memory together
_UNCHANGED = "Nothing was stored."


class Workers:
    """The workers behind a Dask client: submit tasks to them, and wait without hanging."""

    def __init__(self, client: Client) -> None:
        self.client = client

    def submit(self, function: Callable[..., Any], *arguments: Any, near: str | None = None) -> Future:
        """`near` is the worker that should run it, as long as that worker lives."""
        place = {"workers": [near], "allow_other_workers": True} if near else {}
        return self.client.submit(function, *arguments, pure=False, **place)

    def each(self, function: Callable[..., Any], futures: Sequence[Future], *arguments: Any) -> list[Future]:
        return [self.submit(function, future, *arguments) for future in futures]

    def share(self, value: Any) -> Future:
        """Send a value once for many tasks. Unlike a scattered value, it outlives the worker that holds it."""
        return self.submit(partial(_itself, value))

    def reduce(
        self, merge: Callable[[list[Any]], Any], futures: list[Future], near: str | None = None
    ) -> Future:
        """Merge on the workers, a few at a time and in order."""
        while len(futures) > 1:
            futures = [self.submit(merge, futures[few], near=near) for few in chunks(len(futures), _FAN_IN)]
        return futures[0]

    def gather(self, futures: Sequence[Future]) -> list[Any]:
        self.wait(futures)
        return self.client.gather(list(futures))

    def result(self, future: Future) -> Any:
        return self.gather([future])[0]

    def wait(self, futures: Sequence[Future]) -> None:
        """Dask waits for ever when no worker is left to run a task. This does not."""
        last_seen = time.monotonic()
        while True:
            try:
                with self.client.as_current():
                    wait(futures, timeout=_CHECK_EVERY)
                break
            except TimeoutError:
                if any(future.status == "error" for future in futures):
                    break
            if self._any_running():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > WORKER_WAIT:
                raise RelstoreError(
                    f"No Dask worker has been able to work for {WORKER_WAIT:.0f} s: they are gone, or paused "
                    f"for want of memory. {_UNCHANGED} Start workers, or raise their --memory-limit."
                )
        for future in futures:
            if future.status == "error":
                future.result()

    def _any_running(self) -> bool:
        everyone = self.client.scheduler_info(n_workers=-1).get("workers", {})  # by default, only five
        return any(worker["status"] == "running" for worker in everyone.values())

    def threads(self) -> list[str]:
        """The address of each worker, once for each of its threads."""
        return [worker for worker, count in self.client.nthreads().items() for _ in range(count)]

    def homes(self, futures: Sequence[Future]) -> list[str | None]:
        """The worker that holds each value, if any does."""
        holders = self.client.who_has(futures)
        return [min(holders.get(future.key, ()), default=None) for future in futures]


def _itself(value: Any) -> Any:
    return value


@contextmanager
def connected(scheduler: str | Client) -> Iterator[Workers]:
    """A client that is passed in stays open."""
    with ExitStack() as stack:
        client = scheduler if isinstance(scheduler, Client) else stack.enter_context(_new_client(scheduler))
        if client.status != "running" or client.asynchronous:
            raise OptionError("The Dask client is closed or asynchronous. Pass an open, ordinary Client.")
        address = client.scheduler.address
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Sending large graph")  # a factor is as large as it has to be
        try:
            _check_workers(client, address)
            yield Workers(client)
        except KilledWorker as error:
            raise RelstoreError(
                f"Several Dask workers died on the same step. {_UNCHANGED} "
                "See their logs, and raise their --memory-limit if they ran out."
            ) from error
        except Exception as error:
            if isinstance(error, CancelledError | CommClosedError) or client.status != "running":
                raise RelstoreError(
                    f"The Dask scheduler at {address} went away, or cancelled the solve. {_UNCHANGED} "
                    "Check the cluster, then try again."
                ) from error
            if "deserialization of the task graph" in str(error):
                raise _not_installed(f"The Dask scheduler at {address}") from error
            raise


def _new_client(address: object) -> Client:
    example = "such as tcp://127.0.0.1:8786"
    if not isinstance(address, str) or not address.strip():
        raise OptionError(f"--scheduler takes an address, {example}, or a Dask Client; not {address!r}.")
    if address.startswith(("tls:", "wss:")) and not Security().tls_ca_file:
        raise OptionError(
            f"{address} needs certificates. Name them under distributed.comm.tls in Dask's configuration."
        )
    try:
        get_address_host(address)  # a Client that fails on its address takes long to close
        return Client(address, timeout=CONNECT_WAIT, set_as_default=False, name="relstore")
    except (ValueError, TypeError, OverflowError) as error:
        raise OptionError(f"--scheduler {address!r} is not an address, {example} ({error}).") from None
    except OSError as error:
        raise RelstoreError(
            f"No Dask scheduler answered at {address} within {CONNECT_WAIT:.0f} s. "
            "Check the address, or start one with: dask scheduler"
        ) from error


def _check_workers(client: Client, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=FIRST_WORKER_WAIT)
    except TimeoutError:
        raise RelstoreError(
            f"The Dask scheduler at {address} has no workers. Start some with: dask worker {address}"
        ) from None
    for worker, version in client.run(resolve_name, "relstore:__version__", on_error="return").items():
        if version != __version__ and not isinstance(version, OSError):  # which is a worker that just left
            raise _not_installed(f"The Dask worker at {worker}")


def _not_installed(where: str) -> RelstoreError:
    return RelstoreError(
        f"{where} does not have relstore {__version__}. Install it for the scheduler and for every worker."
    )
