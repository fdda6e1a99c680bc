"""The CPU threads that share a launch. Warp runs one on a single thread, but frees the GIL."""

import functools
import math
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from track_gen._src.core.checks import check_count

_MOST_THREADS = 256
_POOL_NAME = "track_gen_pool"
_limit: int | None = None


def set_num_threads(count: int | None) -> None:
    """Use `count` threads for CPU work; None restores the default. Results never depend on it."""
    global _limit
    _limit = None if count is None else check_count("count", count)


def get_num_threads() -> int:
    """How many threads share CPU work.

    This is the count given to `set_num_threads`, else the environment variable
    `TRACK_GEN_THREADS`, else the number of cores that this process may use.
    """
    return min(_limit or _default_threads(), _MOST_THREADS)


@functools.cache
def _default_threads() -> int:
    if text := os.environ.get("TRACK_GEN_THREADS", "").strip():
        if not text.isdecimal() or int(text) < 1:
            raise ValueError(
                f"TRACK_GEN_THREADS must be an integer >= 1, or unset for every core; got {text!r}"
            )
        return int(text)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:  # a container's quota
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return min(cores or 1, math.ceil(int(quota) / int(period)))
    except (OSError, ValueError):
        return cores or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_THREADS, _POOL_NAME)


def _forget_parent() -> None:
    _pool.cache_clear()
    _default_threads.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)


def is_only_thread() -> bool:
    """Whether Python runs no other thread, apart from our pool, which never touches a GPU."""
    me = threading.current_thread()
    return all(other is me or other.name.startswith(_POOL_NAME) for other in threading.enumerate())


def run_together(work: Callable[[int], None], threads: int) -> None:
    """Call `work(0)` here and `work(1)`, ... on other threads, unless it is done by then."""
    helpers: list[Future[None]] = []
    try:
        for index in range(1, threads):
            helpers.append(_pool().submit(work, index))
    except RuntimeError:  # the interpreter is shutting down, or has no thread to give
        pass
    try:
        work(0)
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
