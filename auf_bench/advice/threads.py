"""Running numerical work on one thread."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def one_thread() -> Iterator[None]:
    """The methods' matrices are small, so more threads only wait on each other, many times over
    on a busy machine. One thread also makes a plan independent of the number of cores.
    Apple's Accelerate listens only to VECLIB_MAXIMUM_THREADS, which the command sets."""
    with threadpool_limits(1):
        yield
