"""Waiting for a user's code: on the event loop if it is async, and no longer than its timeout."""

import concurrent.futures
import contextvars
import functools
import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import asyncio

AWAITED = contextvars.ContextVar("awaited", default=False)
"""True in a call that the training thread is waiting for, whichever thread runs it."""


class TimedOut(Exception):
    """Not ``TimeoutError``, which the call itself may raise."""


def call(function: Callable[[], Any], timeout: float | None) -> Any:
    """Return what ``function`` returns, awaited if need be. Only a timeout costs a thread."""
    token = AWAITED.set(True)
    try:
        if timeout is None:
            return awaited(function())
        future = concurrent.futures.Future[Any]()
        # A daemon, and so not an executor's: Python would wait for that at exit.
        arguments = _settle, future, function
        threading.Thread(target=contextvars.copy_context().run, args=arguments, daemon=True).start()
        if not concurrent.futures.wait([future], timeout).done:
            raise TimedOut
        return future.result()
    finally:
        AWAITED.reset(token)


def _settle(future: concurrent.futures.Future[Any], function: Callable[[], Any]) -> None:
    try:
        future.set_result(awaited(function()))
    except BaseException as error:
        future.set_exception(error)


def awaited(value: Any) -> Any:
    """Return ``value``, or its result if it is awaitable, on the event loop that rewards use."""
    if not inspect.isawaitable(value):
        return value
    import asyncio

    future = asyncio.run_coroutine_threadsafe(_outcome(value), _event_loop(os.getpid()))
    try:
        result = future.result()
    finally:
        future.cancel()
    if isinstance(result, SystemExit):
        raise result
    return result


async def _outcome(awaitable: Awaitable[Any]) -> Any:
    try:
        return await awaitable
    except SystemExit as error:  # It would end the loop, and leave the caller waiting.
        return error


@functools.cache
def _event_loop(_process: int) -> "asyncio.AbstractEventLoop":
    """One loop for the process, since an async client is tied to the loop that first used it.

    It has a thread of its own, since a notebook's thread has a loop already.
    """
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
