"""Several jobs at a time on a CPU. Threads that share one job wait for each other after every operation."""

import copy
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import cycle
from typing import TypeVar

import torch

Lane = TypeVar("Lane")
Job = TypeVar("Job")
Result = TypeVar("Result")

_AHEAD = 4  # jobs begun or waiting, so that neither lane runs dry


@contextmanager
def threads_shared(among: int) -> Iterator[None]:
    """A thread that starts in here gets that share of torch's threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(max(1, threads // among))
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def side_by_side(
    work: Callable[[Lane, Job], Result], lane: Lane, shared: Iterable[object], jobs: Iterable[Job]
) -> Generator[Result]:
    """The results in order, from `lane` and a copy of it, each with half of torch's threads.

    The copy shares what `shared` holds and nothing else, because some networks keep state between calls.
    """
    twin = None if torch.get_num_threads() % 2 else _copy(lane, shared)
    if twin is None:
        yield from (work(lane, job) for job in jobs)
        return
    with ExitStack() as stack:
        stack.enter_context(threads_shared(2))
        lanes = [(each, ThreadPoolExecutor(1)) for each in (lane, twin)]
        for _, pool in lanes:
            stack.callback(pool.shutdown, cancel_futures=True)
        pending: deque[Future[Result]] = deque()
        for job, (each, pool) in zip(jobs, cycle(lanes)):
            pending.append(pool.submit(work, each, job))
            if len(pending) == _AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _copy(lane: Lane, shared: Iterable[object]) -> Lane | None:
    try:
        return copy.deepcopy(lane, {id(each): each for each in shared})
    except (RuntimeError, TypeError):  # a network that cannot be copied works alone
        return None
