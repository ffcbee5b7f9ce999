"""Transports for httpx and httpx2 that shrink requests to models, as the gateway does.

Neither package is a dependency. A transport answers each request with the classes of the package that made it.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from . import _native
from ._engine import spelled, value_in
from ._errors import logger
from ._llm import Saving, tool_names
from ._packing import Level, Tokenizer

# A type checker then takes our transports for those of either package.
if TYPE_CHECKING:
    _HttpxTransport = Any
else:
    _HttpxTransport = object


class _Shrinking(_HttpxTransport):  # type: ignore[misc]
    def __init__(
        self,
        transport: Any = None,
        *,
        only: Iterable[str] = (),
        skip: Iterable[str] = (),
        level: Level = "full",
        tokenizer: Tokenizer = "o200k",
        stats: bool | str | os.PathLike[str] = False,
        team: str | None = None,
        measure_only: bool = False,
        cache_size: int | None = None,
        on_saving: Callable[[Saving], object] | None = None,
    ) -> None:
        """`transport` does the sending. By default that is httpx's own, with the proxies of the environment.

        With `stats`, each request is recorded for `tersely stats`, in the project's ledger or in this file.
        `on_saving` is called for each request that the provider accepts. The other options are the gateway's flags.
        """
        shrinking = {
            "only": tool_names(only),
            "skip": tool_names(skip),
            "level": level,
            "tokenizer": os.fspath(tokenizer),
        }
        settings = {
            "shrinking": shrinking,
            "stats": stats if isinstance(stats, bool) else os.fspath(stats),
            "team": team,
            "measure_only": measure_only,
            "cache_size": cache_size,
        }
        self._interceptor = _native.Interceptor(spelled(settings))
        self._transport = transport
        self._on_saving = on_saving
        self._has_warned = False
        self._lock = threading.Lock()
        self._clients: dict[Any, Any] = {}
        """What sends if no transport was given: one client, or one for each event loop."""

    @property
    def saving(self) -> Saving:
        """The sum over all requests that a provider has accepted."""
        return Saving(**value_in(self._interceptor.saving()))

    def _begin(self, request: Any) -> _native.Exchange | None:
        exchange = self._interceptor.begin(request.method, str(request.url), _header_pairs(request))
        # AWS's signature covers the headers too.
        if exchange is None and not request.headers.get("authorization", "").startswith("AWS4-"):
            request.headers.pop("x-tersely-team", None)
        return exchange

    def _accept(self, exchange: _native.Exchange, response: Any) -> None:
        saving = exchange.accept(response.status_code, _header_pairs(response))
        if saving is None or self._on_saving is None:
            return
        try:
            self._on_saving(Saving(**value_in(saving)))
        except Exception:  # noqa: BLE001
            # An SDK would take it for a network error, and send and pay for the request again.
            logger().exception("on_saving failed")

    def _record(self, exchange: _native.Exchange) -> None:
        problem = exchange.record()
        if problem is not None and not self._has_warned:
            self._has_warned = True
            logger().warning("%s", problem)


class Transport(_Shrinking):
    """Shrinks the tool results in the requests of an `httpx.Client`. Replies pass as they arrive."""

    def handle_request(self, request: Any) -> Any:
        exchange = self._begin(request)
        if exchange is None:
            return self._send(request)
        if refusal := exchange.shrink(request.read()):
            return _refused(request, refusal)

        response = self._send(_rewritten(request, exchange))
        if response.status_code == 400 and exchange.prepare_retry(response.read()):
            retried = self._send(_rewritten(request, exchange))
            # A provider may not know the remedy. Then the client needs the first error.
            if retried.status_code == 400:
                retried.close()
            else:
                response = retried

        self._accept(exchange, response)
        if exchange.is_metered() and response.is_closed:
            exchange.feed(response.content)
            self._record(exchange)
        elif exchange.is_metered():
            metered = _stream_class(_MeteredStream, _httpx_of(request).SyncByteStream)
            response.stream = metered(response.stream, exchange, self._record)
        return response

    def _send(self, request: Any) -> Any:
        if self._transport is not None:
            return self._transport.handle_request(request)
        httpx = _httpx_of(request)
        with self._lock:
            if httpx not in self._clients:
                self._clients[httpx] = httpx.Client(limits=_limits(httpx))
            client = self._clients[httpx]
        return client.send(request, stream=True)

    def close(self) -> None:
        if self._transport is not None:
            self._transport.close()
        while self._clients:
            self._clients.popitem()[1].close()

    def __enter__(self) -> Transport:  # noqa: PYI034, as Python 3.10 has no Self
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncTransport(_Shrinking):
    """Shrinks the tool results in the requests of an `httpx.AsyncClient`, on a worker thread. It needs asyncio."""

    async def handle_async_request(self, request: Any) -> Any:
        import asyncio

        exchange = self._begin(request)
        if exchange is None:
            return await self._send(request)
        if refusal := await asyncio.to_thread(exchange.shrink, await request.aread()):
            return _refused(request, refusal)

        response = await self._send(_rewritten(request, exchange))
        if response.status_code == 400 and exchange.prepare_retry(await response.aread()):
            retried = await self._send(_rewritten(request, exchange))
            if retried.status_code == 400:
                await retried.aclose()
            else:
                response = retried

        self._accept(exchange, response)
        if exchange.is_metered() and response.is_closed:
            exchange.feed(response.content)
            await asyncio.to_thread(self._record, exchange)
        elif exchange.is_metered():
            metered = _stream_class(_MeteredStream, _httpx_of(request).AsyncByteStream)
            response.stream = metered(response.stream, exchange, self._record)
        return response

    async def _send(self, request: Any) -> Any:
        import asyncio

        if self._transport is not None:
            return await self._transport.handle_async_request(request)

        # A connection belongs to the loop that opened it, and a program may call `asyncio.run` many times.
        httpx = _httpx_of(request)
        key = (asyncio.get_running_loop(), httpx)
        with self._lock:
            if key not in self._clients:
                self._clients = {old: client for old, client in self._clients.items() if not old[0].is_closed()}
                self._clients[key] = httpx.AsyncClient(limits=_limits(httpx))
            client = self._clients[key]
        return await client.send(request, stream=True)

    async def aclose(self) -> None:
        import asyncio

        if self._transport is not None:
            await self._transport.aclose()
        for key in list(self._clients):
            if key[0] is asyncio.get_running_loop():
                await self._clients.pop(key).aclose()

    async def __aenter__(self) -> AsyncTransport:  # noqa: PYI034, as Python 3.10 has no Self
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


class _MeteredStream:
    """A reply's bytes, from which the usage is read as they pass. Closing it records the request."""

    def __init__(self, stream: Any, exchange: _native.Exchange, record: Callable[[_native.Exchange], None]) -> None:
        self._stream = stream
        self._exchange = exchange
        self._record = record

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            self._exchange.feed(bytes(chunk))
            yield chunk

    def close(self) -> None:
        try:
            self._stream.close()
        finally:
            self._record(self._exchange)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self._exchange.feed(bytes(chunk))
            yield chunk

    async def aclose(self) -> None:
        import asyncio

        # The job is handed over before any await, so a cancelled task's request is still recorded.
        recording = asyncio.get_running_loop().run_in_executor(None, self._record, self._exchange)
        await self._stream.aclose()
        await asyncio.shield(recording)


@cache
def _stream_class(ours: type, base: type) -> type:
    """httpx takes only streams of its own classes."""
    return type(ours.__name__, (ours, base), {})


def _httpx_of(request: Any) -> Any:
    """The package that made a request."""
    return sys.modules[type(request.url).__module__.partition(".")[0]]


def _limits(httpx: Any) -> Any:
    """Those that the providers' SDKs use. httpx's own would hold up the 101st open stream."""
    return httpx.Limits(max_connections=1000, max_keepalive_connections=100)


def _header_pairs(message: Any) -> list[tuple[str, str]]:
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in message.headers.raw]


def _rewritten(request: Any, exchange: _native.Exchange) -> Any:
    headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in exchange.headers()]
    body = _httpx_of(request).ByteStream(exchange.body() or request.content)
    rewritten = _httpx_of(request).Request(
        request.method, request.url, headers=headers, stream=body, extensions=request.extensions
    )
    # A transport of the user's may look at `content`.
    rewritten.read()
    return rewritten


def _refused(request: Any, body: str) -> Any:
    return _httpx_of(request).Response(400, headers={"content-type": "application/json"}, content=body.encode())
