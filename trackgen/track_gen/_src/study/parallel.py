"""One function over many chunks of work, in this process or on a Dask cluster."""

import itertools
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any, TypeVar

from track_gen._src.core.version import __version__

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 120
_QUEUED_PER_THREAD = 3


class ClusterError(RuntimeError):
    """The Dask cluster cannot be used. The message is fit to show as it is."""


def map_chunks(
    function: Callable[[Chunk], Result],
    chunks: Iterable[Chunk],
    *,
    scheduler: Any = None,
    ordered: bool = False,
) -> Generator[tuple[int, Result], None, None]:
    """Yield `(index, function(chunk))` as chunks finish, or by index if `ordered`.

    `scheduler` is the address of a Dask scheduler, or a `distributed.Client`. The function and
    its chunks must then pickle, and a chunk may run twice, because a lost worker's chunks go to
    another. Only a few are under way at a time, and closing the iterator cancels those.
    """
    if scheduler is None:
        yield from enumerate(map(function, chunks))
        return
    try:
        import distributed
    except ImportError:
        raise ClusterError(
            "a scheduler needs Dask: pip install 'trackgen-workbench[dask]'"
        ) from None
    if isinstance(scheduler, distributed.Client):
        yield from _on_cluster(scheduler, function, chunks, ordered)
        return
    try:
        if not str(scheduler).strip():
            raise ValueError("an address looks like tcp://HOST:PORT")
        client = distributed.Client(str(scheduler), timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(f"cannot reach a Dask scheduler at {scheduler!r}: {error}") from None
    with closing(client):
        yield from _on_cluster(client, function, chunks, ordered)


def _on_cluster(
    client: Any, function: Callable[[Chunk], Result], chunks: Iterable[Chunk], ordered: bool
) -> Generator[tuple[int, Result], None, None]:
    import distributed
    from distributed.client import FutureCancelledError

    waiting, running = enumerate(chunks), dict[int, Any]()
    news = threading.Event()  # distributed.wait would need the client to be the default one
    try:
        while True:
            room = _QUEUED_PER_THREAD * _threads(client) - len(running)
            for index, chunk in itertools.islice(waiting, max(room, not running)):
                running[index] = client.submit(_run, function, chunk, __version__, pure=False)
                running[index].add_done_callback(lambda _: news.set())
            if not running:
                return
            news.wait(1)  # and no longer, as workers may come or go
            news.clear()
            for index in list(running):
                if running[index].done():
                    yield index, running.pop(index).result()
                elif ordered:
                    break
    except distributed.KilledWorker:
        raise ClusterError(
            "one chunk has killed several workers; are they short of memory?"
        ) from None
    except (FutureCancelledError, distributed.comm.CommClosedError) as error:
        raise ClusterError(f"lost the Dask scheduler: {error}") from None
    except (OSError, RuntimeError, AttributeError) as error:
        if client.status == "running" or isinstance(error, ClusterError):
            raise
        # A result that was ready can no longer be fetched.
        raise ClusterError(f"lost the Dask scheduler: {error}") from None
    finally:
        for future in running.values():
            future.release()


def _threads(client: Any) -> int:
    """How many chunks the cluster can run at once. Waits until it has a worker."""
    try:
        if client.status == "closed":
            raise OSError("the connection is closed")
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        return int(sum(client.nthreads().values()))
    except TimeoutError:
        raise ClusterError(f"the Dask cluster has had no worker for {_WORKER_SECONDS} s") from None
    # A client that has lost its scheduler closes, and sets it to None, at any moment.
    except (OSError, RuntimeError, AttributeError) as error:
        raise ClusterError(f"lost the Dask scheduler: {error}") from None


def _run(function: Callable[[Chunk], Result], chunk: Chunk, version: str) -> Result:
    if version != __version__:
        raise ClusterError(f"a worker has TrackGen {__version__}, but this is {version}")
    return function(chunk)
