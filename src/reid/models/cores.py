"""Gives each core batches of its own. That beats splitting every operation across cores, which leaves them waiting
for one another, and for the next batch to be decoded."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_on_cores(work: Callable[[Item], Result], items: Iterator[Item]) -> list[Result]:
    """Keeps the order, and reads `items` only a little ahead."""
    cores = torch.get_num_threads()
    first = list(islice(items, 2 * cores))
    if cores == 1 or len(first) < 2 * cores:
        return [work(item) for item in chain(first, items)]
    results: list[Result] = []
    pending: deque[Future[Result]] = deque()
    try:
        with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            for item in chain(first, items):
                pending.append(pool.submit(work, item))
                if len(pending) > 2 * cores:
                    results.append(pending.popleft().result())
            return results + [future.result() for future in pending]
    finally:
        # The workers' setting would otherwise become the default of every later thread.
        torch.set_num_threads(cores)
