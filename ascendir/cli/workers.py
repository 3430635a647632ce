"""Works on files or variants in several processes, none of which outlives the command."""

import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager, suppress
from multiprocessing import Pipe, active_children, get_context, parent_process
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from threading import Thread
from typing import Any, TypeVar, cast

_Input = TypeVar("_Input")
_Result = TypeVar("_Result")

_inherited: list[Callable[[int], object]] = []


def in_workers(
    work: Callable[[_Input], _Result],
    inputs: Sequence[_Input],
    processes: int,
    start: str | None = None,
) -> Generator[_Result | None, None, None]:
    """The results in order. None stands for an input on which a process dies, even when alone."""
    remaining, is_suspect = deque(inputs), False
    while remaining:
        batch = [remaining[0]] if is_suspect else list(remaining)
        try:
            with closing(_in_pool(work, batch, min(processes, len(batch)), start)) as results:
                for result in results:
                    remaining.popleft()
                    yield result
            is_suspect = False
        except BrokenProcessPool:
            if is_suspect:
                remaining.popleft()
                yield None
            is_suspect = not is_suspect


def in_forks(
    work: Callable[[int], _Result], count: int, processes: int
) -> Generator[_Result | None, None, None]:
    """As `in_workers`, for work that cannot be pickled: each worker inherits it."""
    _inherited.append(work)
    try:
        yield from in_workers(_inherited_work, range(count), processes, "fork")
    finally:
        _inherited.pop()


def each_in_a_fork(
    work: Callable[[int], _Result], count: int, processes: int
) -> Generator[_Result | None, None, None]:
    """As `in_forks`, with a process for each, so that what one leaves behind does not add up."""
    running, results = dict[Any, tuple[int, BaseProcess]](), dict[int, _Result | None]()
    waiting = deque(range(count))

    def serve(index: int, answer: Any) -> None:
        _follow_parent()
        answer.send(work(index))

    try:
        for index in range(count):
            while index not in results:
                while waiting and len(running) < processes:
                    ours, theirs = Pipe(duplex=False)
                    child = get_context("fork").Process(target=serve, args=(waiting[0], theirs))
                    with _interrupts_held():
                        child.start()
                        running[ours] = waiting.popleft(), child
                    theirs.close()
                for each in cast(list[Any], wait(running)):
                    number, child = running.pop(each)
                    with closing(each), suppress(EOFError):
                        results[number] = None
                        results[number] = each.recv()
                    child.join()
                    child.close()
            yield results.pop(index)
    finally:
        for _, child in running.values():
            child.terminate()


def _inherited_work(index: int) -> Any:
    return _inherited[-1](index)


def _in_pool(
    work: Callable[[_Input], _Result], inputs: Sequence[_Input], processes: int, start: str | None
) -> Generator[_Result, None, None]:
    with ProcessPoolExecutor(processes, get_context(start), initializer=_follow_parent) as pool:
        try:
            with _interrupts_held():
                pending = deque(pool.submit(work, each) for each in inputs)
            while pending:
                yield pending.popleft().result()
        except (KeyboardInterrupt, GeneratorExit):
            # The pool would wait for every file. Workers write nothing, so they can just end.
            for worker in active_children():
                worker.terminate()
            raise


@contextmanager
def _interrupts_held() -> Generator[None, None, None]:
    """An exception in the midst of a fork is lost, or leaves a worker behind."""
    held: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if held:
        signal.raise_signal(signal.SIGINT)


def _follow_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)
