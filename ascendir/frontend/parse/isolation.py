"""Tries each parse in a child process, so that clang's crash or endless work ends one file only.

One child serves until it dies, since forking a large process takes longer than a parse.
"""

import faulthandler
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import NoReturn, TypeVar, cast

_Result = TypeVar("_Result")

MAX_CPU_SECONDS = 20
MAX_MEMORY_BYTES = 2 << 30
"""Beyond what the child inherits."""
MAX_IDLE_SECONDS = 10
"""For a header that is a pipe, on which clang would wait without working."""
_TICKS = 20

_children: dict[tuple[int, int], tuple[int, Connection]] = {}
"""By the process and the thread that each serves."""


class ChildDied(Exception):
    """It crashed, or passed a limit."""


def in_child(work: Callable[[], _Result]) -> _Result:
    """`work` is pickled. Where there is no `fork`, only clang's own crash recovery protects us."""
    if not hasattr(os, "fork"):
        return work()
    owner = os.getpid(), threading.get_ident()
    child, connection = _children.pop(owner, None) or _start()
    try:
        connection.send((os.getcwd(), MAX_CPU_SECONDS, MAX_IDLE_SECONDS, work))
        result, error = connection.recv()
    except BaseException as cause:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        connection.close()
        raise (ChildDied if isinstance(cause, EOFError | ConnectionError) else cause) from None
    _children[owner] = child, connection
    if error is not None:
        raise error
    return result


def _start() -> tuple[int, Connection]:
    ours, theirs = cast("tuple[Connection, Connection]", Pipe())
    parent = os.getpid()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()  # It takes no lock that another thread may hold.
    if child == 0:
        _serve(theirs, parent)
    theirs.close()
    return child, ours


def _serve(connection: Connection, parent: int) -> NoReturn:
    """It ends when its parent does, which closes the connection."""
    import resource

    try:
        faulthandler.disable()
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        os.closerange(3, connection.fileno())
        os.closerange(connection.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        memory = _data_bytes() + MAX_MEMORY_BYTES
        for limit, most in ((resource.RLIMIT_DATA, memory), (resource.RLIMIT_CORE, 0)):
            hard = resource.getrlimit(limit)[1]
            most = most if hard < 0 else min(most, hard)
            resource.setrlimit(limit, (most, most))
        while True:
            folder, seconds, idle_seconds, work = connection.recv()
            os.chdir(folder)
            signal.setitimer(signal.ITIMER_PROF, seconds)
            done = threading.Event()
            threading.Thread(target=_watch, args=(done, idle_seconds, parent)).start()
            try:
                answer = work(), None
            except Exception as error:
                answer = None, error
            done.set()
            connection.send(answer)
    finally:
        os._exit(0)


def _watch(done: threading.Event, idle_seconds: float, parent: int) -> None:
    """It counts ticks, so that neither a busy machine nor a suspended job passes for idle."""
    idle, worked = 0, 0.0
    while not done.wait(idle_seconds / _TICKS):
        before, worked = worked, time.process_time() - time.thread_time()
        idle = idle + 1 if worked - before < 1e-4 else 0
        if idle == _TICKS or os.getppid() != parent:
            os._exit(1)


def _data_bytes() -> int:
    """Only Linux tells, and only there does the limit cover all allocations."""
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_bytes().split()[5]) * os.sysconf("SC_PAGE_SIZE")
    return 0
