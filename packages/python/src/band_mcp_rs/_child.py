"""The `band-mcp embed` process, and JSON-RPC with it."""

import asyncio
import itertools
import json
import logging
import os
import re
import sys
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import Any, Self, cast

PROTOCOL = 1
SECONDS_TO_START = 30
# Longer than the child gives its calls in flight and its reporters.
SECONDS_TO_STOP = 15
# The child gets no other variable, so no key. These say how to reach Band, and how to load it.
INHERITED = re.compile(
    r"\w+_proxy|ssl_cert_\w+|band_base_url|path|ld_library_path|systemroot", re.IGNORECASE
)
CLOSED = "the server is closed"
NOT_STARTED = "the server has not started"

logger = logging.getLogger("band_mcp_rs")

Json = dict[str, Any]
# Takes a tool's name, the room and the arguments, and returns a result in MCP's form.
CallHandler = Callable[[str, str | None, Json], Awaitable[Json]]
ActivityHandler = Callable[[Json], object]


class ServerError(RuntimeError):
    """The server refused a request, has died, or is not running. The message gives the cause."""


class RefusedCallError(ValueError):
    """A failure that is no fault of the tool, such as a bad argument."""


def describe(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return "; ".join(map(describe, error.exceptions))
    if isinstance(error, KeyError):  # Its text is the key alone.
        return repr(error)
    return str(error) or type(error).__name__


def find_binary() -> str:
    if chosen := os.environ.get("BAND_EMBED_BINARY"):
        return chosen
    scripts = "Scripts/band-mcp.exe" if sys.platform == "win32" else "bin/band-mcp"
    # Every install scheme has its scripts in `site-packages`, or at most three folders above it.
    for prefix in Path(__file__).parents[1:5]:
        if (prefix / scripts).is_file():
            return str(prefix / scripts)
    raise ServerError(
        "the band-mcp command is missing: install this package again, "
        "or set BAND_EMBED_BINARY to a build of it"
    )


class Child:
    """One process, from its start to its end."""

    def __init__(
        self,
        process: asyncio.subprocess.Process,
        on_call: CallHandler | None,
        on_activity: ActivityHandler | None,
    ) -> None:
        self._process = process
        self._stdin = cast(asyncio.StreamWriter, process.stdin)
        self._on_call = on_call
        self._on_activity = on_activity
        self._ids = itertools.count(1)
        self._requests: dict[int, asyncio.Future[Json | None]] = {}
        self._calls: dict[int, asyncio.Task[None]] = {}
        self._reports: set[asyncio.Task[None]] = set()
        self._last_lines: deque[str] = deque(maxlen=5)
        self._is_stopping = False
        # Why it has ended, once it has.
        self.cause: str | None = None
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def spawn(cls, on_call: CallHandler | None, on_activity: ActivityHandler | None) -> Self:
        binary = find_binary()
        try:
            process = await asyncio.create_subprocess_exec(
                binary,
                "embed",
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                env={name: os.environ[name] for name in os.environ if INHERITED.fullmatch(name)},
                limit=2**30,
            )
        except OSError as error:
            raise ServerError(f"cannot start {binary}: {error}") from error
        return cls(process, on_call, on_activity)

    async def request(self, method: str, params: Json) -> Json:
        if self.cause is not None:
            raise ServerError(self.cause)
        request_id = next(self._ids)
        self._send({"id": request_id, "method": method, "params": params})
        waiter = self._requests[request_id] = asyncio.get_running_loop().create_future()
        try:
            response = await waiter
        finally:
            del self._requests[request_id]
        if response is None:
            raise ServerError(self.cause)
        if "error" in response:
            raise ServerError(response["error"]["message"])
        return cast(Json, response["result"])

    async def stop(self) -> None:
        """Lets calls in flight finish. If this is cancelled, the process still ends."""
        self._is_stopping = True
        self._send({"method": "stop"})
        await asyncio.wait([self._reader], timeout=SECONDS_TO_STOP)
        await self.kill()

    async def kill(self) -> None:
        self._is_stopping = True
        if self._process.returncode is None:
            self._process.kill()
        await asyncio.wait([self._reader])
        # A tool that ignores its cancellation must not hold up the adapter.
        if unfinished := {*self._calls.values(), *self._reports} - {asyncio.current_task()}:
            await asyncio.wait(unfinished, timeout=1)

    def _send(self, message: Json) -> None:
        line = json.dumps({"jsonrpc": "2.0", **message}, allow_nan=False)
        if not self._stdin.is_closing():
            self._stdin.write(line.encode() + b"\n")

    async def _read(self) -> None:
        log = asyncio.create_task(self._forward_log())
        try:
            async for line in cast(asyncio.StreamReader, self._process.stdout):
                if not line.endswith(b"\n"):
                    break
                try:
                    message = json.loads(line)
                except ValueError:
                    self._last_lines.append("Its output is not the protocol of `band-mcp embed`.")
                    break
                self._receive(message)
        finally:
            # Also when the event loop ends without a `close`: the end of stdin ends the process.
            self._stdin.close()
            status = await self._process.wait()
            await asyncio.wait([log])
            self._end(status)

    def _end(self, status: int) -> None:
        if self._is_stopping:
            self.cause = CLOSED
        else:
            how = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
            self.cause = "\n".join([f"band-mcp {how}", *self._last_lines])
            logger.error("%s", self.cause)
        for waiter in self._requests.values():
            if not waiter.done():
                waiter.set_result(None)
        for call in self._calls.values():
            call.cancel()

    async def _forward_log(self) -> None:
        while chunk := await cast(asyncio.StreamReader, self._process.stderr).read(2**16):
            for line in chunk.decode(errors="replace").splitlines():
                logger.warning("%s", line.strip())
                self._last_lines.append(line[-500:])

    def _receive(self, message: Json) -> None:
        match message:
            case {"method": "call", "id": call_id, "params": params}:
                call = self._calls[call_id] = asyncio.create_task(self._answer(call_id, params))
                call.add_done_callback(lambda _: self._calls.pop(call_id))
            case {"method": "cancel", "params": {"id": call_id}} if call_id in self._calls:
                self._calls[call_id].cancel()
            case {"method": "activity", "params": params}:
                report = asyncio.create_task(self._report(params))
                self._reports.add(report)
                report.add_done_callback(self._reports.discard)
            case {"id": request_id} if "method" not in message and request_id in self._requests:
                if not self._requests[request_id].done():
                    self._requests[request_id].set_result(message)

    async def _answer(self, call_id: int, call: Json) -> None:
        on_call = cast(CallHandler, self._on_call)
        try:
            result = await on_call(call["tool"], call["room"], call["arguments"])
            self._send({"id": call_id, "result": result})
        except (KeyboardInterrupt, GeneratorExit):
            raise
        # `sys.exit()`, `pytest.fail()` or a cancellation from within a tool must fail its call too.
        except BaseException as error:
            is_cancelled = (
                isinstance(error, asyncio.CancelledError) and self._calls[call_id].cancelling()
            )
            if isinstance(error, RefusedCallError):
                logger.info("the tool %s refused a call: %r", call["tool"], str(error))
            elif not is_cancelled:
                logger.exception("the tool %s failed", call["tool"])
            self._send({"id": call_id, "error": {"code": -32000, "message": describe(error)}})

    async def _report(self, activity: Json) -> None:
        try:
            outcome = cast(ActivityHandler, self._on_activity)(activity)
            if isinstance(outcome, Coroutine):
                await outcome
        except Exception:
            logger.exception("on_activity failed")


class Service:
    """What runs in a child process, and can be started again once that has ended."""

    def __init__(
        self, on_call: CallHandler | None = None, on_activity: ActivityHandler | None = None
    ) -> None:
        self._handlers = (on_call, on_activity)
        self._lock = asyncio.Lock()
        self._child: Child | None = None
        self._started: Json | None = None
        self._stopping: Child | None = None

    @property
    def is_running(self) -> bool:
        return self._child is not None and self._child.cause is None

    def require_child(self) -> Child:
        """The process, or else an error that says why none runs."""
        if self._child is None:
            raise ServerError(CLOSED if self._started else NOT_STARTED)
        if self._child.cause is not None:
            raise ServerError(self._child.cause)
        return self._child

    @property
    def started(self) -> Json:
        """The result of the last start, which outlasts its process."""
        if self._started is None:
            raise ServerError(NOT_STARTED)
        return self._started

    async def start(self, method: str, params: Json) -> None:
        async with self._lock:
            if self.is_running:
                return
            child = await Child.spawn(*self._handlers)
            try:
                async with asyncio.timeout(SECONDS_TO_START):
                    self._started = await child.request(method, params)
            except TimeoutError:
                await child.kill()
                cause = f"band-mcp did not answer within {SECONDS_TO_START} seconds"
                raise ServerError(cause) from None
            except BaseException:
                await child.kill()
                raise
            self._child = child

    async def close(self) -> None:
        async with self._lock:
            # Kept until it has ended, so that a `close` after a cancelled one still waits for that.
            self._stopping, self._child = self._child or self._stopping, None
            if self._stopping is not None:
                await self._stopping.stop()
                self._stopping = None
