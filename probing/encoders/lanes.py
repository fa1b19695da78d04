"""Two batches at a time on a CPU. Threads that share one batch wait for each other after every operation."""

import copy
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle
from typing import TypeVar

import torch

Lane = TypeVar("Lane")
Job = TypeVar("Job")
Result = TypeVar("Result")

_AHEAD = 4  # jobs begun or waiting, so that neither lane runs dry


def side_by_side(
    work: Callable[[Lane, Job], Result], lane: Lane, shared: Iterable[object], jobs: Iterable[Job]
) -> Generator[Result]:
    """The results in order, from `lane` and a copy of it, each with half of torch's threads.

    The copy shares what `shared` holds and nothing else, because some networks keep state between calls.
    """
    threads = torch.get_num_threads()
    twin = None if threads % 2 else _copy(lane, shared)
    if twin is None:
        yield from (work(lane, job) for job in jobs)
        return
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, threads)
        torch.set_num_threads(threads // 2)  # new threads take this over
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
