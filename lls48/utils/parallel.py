"""Map a function over a thread pool, in order and in bounded memory."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor

MAX_THREAD_COUNT = 32
"""Each thread holds a full-size image, and the disk is the bottleneck well below this count."""
WRITER_THREAD_COUNT = 8
"""For writing files, which is I/O-bound and so does not depend on the CPU count."""
BUFFERED_TASKS_PER_WORKER = 3


def get_cpu_count() -> int:
    """Return the number of CPUs that this process may use."""
    if hasattr(os, "sched_getaffinity"):  # `os.process_cpu_count` requires Python 3.13.
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_in_order[Item, Output](
    function: Callable[[Item], Output], items: Iterable[Item], max_workers: int | None = None
) -> Iterator[Output]:
    """Yield `function(item)` for each item, computed by threads a few items ahead of the consumer.

    Closing the iterator cancels the pending calls, and waits for the running ones.

    Args:
        function: A thread-safe function. The consumer receives its exceptions.
        items: Consumed lazily, in the consumer's thread.
        max_workers: The number of threads. The default is one for each CPU.
    """
    max_workers = max_workers or min(get_cpu_count(), MAX_THREAD_COUNT)
    buffer_size = BUFFERED_TASKS_PER_WORKER * max_workers
    executor = ThreadPoolExecutor(max_workers)
    try:
        if sys.version_info >= (3, 14):
            yield from executor.map(function, items, buffersize=buffer_size)
        else:
            yield from _map_buffered(executor, function, items, buffer_size)
    finally:
        executor.shutdown(cancel_futures=True)


def _map_buffered[Item, Output](
    executor: Executor, function: Callable[[Item], Output], items: Iterable[Item], buffer_size: int
) -> Iterator[Output]:
    """Backport `Executor.map(buffersize=...)` for GPU hosts that have Python 3.12."""
    futures: deque[Future[Output]] = deque()
    for item in items:
        futures.append(executor.submit(function, item))
        if len(futures) > buffer_size:
            yield futures.popleft().result()
    while futures:
        yield futures.popleft().result()
