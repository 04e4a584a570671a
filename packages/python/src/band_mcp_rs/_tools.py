"""An adapter's own tools, made from its functions."""

import asyncio
import contextvars
import functools
import inspect
import itertools
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from typing import Generic, Literal, ParamSpec, TypeVar

from band_mcp_rs._arguments import Arguments
from band_mcp_rs._child import Json
from band_mcp_rs._results import to_result
from band_mcp_rs._signature import docstring_of, name_of

Effect = Literal["reads", "writes", "destroys"]
"""What a tool does to the world. Clients decide by it when to ask their user."""

P = ParamSpec("P")
R = TypeVar("R")


class Tool(Generic[P, R]):
    """A function that a model can call, made by `tool`. Calling it calls the function."""

    def __init__(
        self,
        function: Callable[P, R],
        *,
        effect: Effect,
        name: str | None = None,
        description: str | None = None,
        ordered: bool = False,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self.name = name or name_of(function)
        self._function = function
        self._arguments = Arguments(self.name, function)
        own_doc = docstring_of(function) or inspect.cleandoc(self._arguments.model.__doc__ or "")
        self._declaration: Json = {
            "name": self.name,
            "description": description or own_doc,
            "effect": effect,
            "input_schema": self._arguments.schema,
            "ordered": ordered,
        }

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._function(*args, **kwargs)

    async def _run(self, room: str | None, sent: Json) -> Json:
        cancelled = threading.Event()
        keywords = self._arguments.keywords(sent, room=room, cancelled=cancelled)
        call: Callable[[], object] = functools.partial(self._function, **keywords)
        try:
            return to_result(await run_to_end(call, cancelled))
        except asyncio.CancelledError:
            cancelled.set()
            raise


async def run_to_end(call: Callable[[], object], cancelled: threading.Event) -> object:
    """Runs a function of any kind. What a generator yields is gathered into a list."""

    def call_and_gather() -> object:
        returned = call()
        if isinstance(returned, Iterator):
            return list(itertools.takewhile(lambda _: not cancelled.is_set(), returned))
        return returned

    returned = call() if inspect.iscoroutinefunction(call) else await in_thread(call_and_gather)
    if inspect.isawaitable(returned):
        returned = await returned
    if isinstance(returned, AsyncIterator):
        return [item async for item in returned]
    return returned


def tool(
    *,
    effect: Effect,
    name: str | None = None,
    description: str | None = None,
    ordered: bool = False,
) -> Callable[[Callable[P, R]], Tool[P, R]]:
    """Makes a tool of a function, sync or async. Its docstring is what the model reads.

    The type hints give the arguments; so do the fields of a Pydantic model that is the only one.
    A parameter named `room` gets the call's room. What a `functools.partial` has bound is hidden
    from the model. A function that a model cannot call is refused here, with a `TypeError`.

    Text that is returned goes to the model as it is, and so do MCP's own results and blocks.
    Anything else goes as JSON. An exception becomes a failed result, whose text the model reads.

    When its call is cancelled, so is an async function. A sync one runs in a thread, which nothing
    can interrupt: it may watch a parameter `cancelled: threading.Event`.

    An `ordered` tool waits for the earlier writes in its room, and the later ones wait for it.
    """
    return lambda function: Tool(
        function, effect=effect, name=name, description=description, ordered=ordered
    )


async def in_thread(call: Callable[[], R]) -> R:
    """In a daemon thread: an executor's are joined at exit, which a stuck tool would block."""
    outcome: Future[R] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(call())
        except StopIteration:
            # An asyncio future cannot hold this one, and would never finish.
            outcome.set_exception(RuntimeError("StopIteration"))
        except BaseException as error:
            outcome.set_exception(error)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=[run], name="band-mcp-tool", daemon=True).start()
    return await asyncio.wrap_future(outcome)
