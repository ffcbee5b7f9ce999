"""Awaits the native module's futures on asyncio. One thread hears which of them can go on, and tells their loops."""

from __future__ import annotations

import atexit
import contextlib
import contextvars
import inspect
import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar, cast

from . import _native

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")

_sleeping: dict[int, asyncio.Future[None]] = {}
_listeners: dict[int, threading.Thread] = {}
"""By process, as a forked child needs its own."""


def _wake(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)


def _listen() -> None:
    while (woken := _native.next_woken()) is not None:
        if (future := _sleeping.get(woken)) is not None:
            # Its loop may have been closed.
            with contextlib.suppress(RuntimeError):
                future.get_loop().call_soon_threadsafe(_wake, future)


def _start_listening() -> None:
    if os.getpid() not in _listeners:
        thread = threading.Thread(target=_listen, name="tersely", daemon=True)
        if _listeners.setdefault(os.getpid(), thread) is thread:
            thread.start()


@atexit.register
def _end_listening() -> None:
    if thread := _listeners.pop(os.getpid(), None):
        _native.end_waking()
        thread.join()


async def awaited(wait: _native.Wait[T]) -> T:
    # Not at the top, where the command would pay for it at every start.
    import asyncio

    _start_listening()
    try:
        # Where mail is always ready, other tasks must still get their turn.
        await asyncio.sleep(0)
        while True:
            woken = _sleeping[wait.id()] = asyncio.get_running_loop().create_future()
            is_done, value = wait.poll()
            if is_done:
                return cast(T, value)
            await woken
    finally:
        _sleeping.pop(wait.id(), None)
        wait.close()


async def called(function: Callable[[T], object], argument: T) -> object:
    """Calls a user's function without blocking the loop. A plain one gets a thread, as a shared pool would limit how many run."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    if inspect.iscoroutinefunction(function):
        return await function(argument)

    pool = ThreadPoolExecutor(1, "tersely")
    running = pool.submit(contextvars.copy_context().run, function, argument)
    pool.shutdown(wait=False)
    try:
        result = await asyncio.shield(asyncio.wrap_future(running))
    except asyncio.CancelledError:
        # A thread can't be stopped, and its work must not be given to another while it runs.
        while not running.done():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([asyncio.wrap_future(running)])
        raise
    return await result if inspect.isawaitable(result) else result
