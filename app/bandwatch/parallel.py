"""Running the array kernels, which release the GIL, on every core."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from queue import SimpleQueue

import numpy as np

# Past eight the disk is the limit, and each worker only adds its buffers to memory.
WORKERS = min(os.cpu_count() or 1, 8)


def ordered_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Like `map`, on a pool of threads that works only a little ahead of the consumer."""
    # glibc keeps freed memory up to twice the largest block yet freed, which it counts to 32 MB.
    # Otherwise each item's arrays are paged in afresh, which takes a tenth of a scan's time.
    np.empty(31 << 20, np.uint8)
    prepare_for_threads()
    pool = ThreadPoolExecutor(WORKERS)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * WORKERS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def prepare_for_threads() -> None:
    """Import what threads cannot import side by side.

    numba and scipy.special each ask for a module inside scipy.linalg before the package itself, so
    that two threads which load them can each hold a lock that the other needs.
    """
    import scipy.linalg  # noqa: F401


def drain[Item](queue: SimpleQueue[Item]) -> list[Item]:
    """All that other threads have put there so far. It must have no other reader."""
    return [queue.get() for _ in range(queue.qsize())]


@cache
def keep_blas_on_one_core() -> None:
    """Each core is given whole frames, which is faster than sharing out their small products."""
    from threadpoolctl import threadpool_limits

    prepare_for_threads()  # which loads the BLAS that the kernels call, so that it is found
    threadpool_limits(1, "blas")
