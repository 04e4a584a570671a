"""The name, the docstring and the parameters of any callable."""

import functools
import inspect
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, get_type_hints

Function = Callable[..., Any]
Parameters = dict[str, inspect.Parameter]

if sys.version_info >= (3, 14):
    from annotationlib import Format

    # Otherwise it would evaluate the return type, which may be imported only for a type checker.
    read_signature = functools.partial(inspect.signature, annotation_format=Format.FORWARDREF)
else:
    read_signature = inspect.signature


def origin_of(function: Function) -> Function:
    """What a callable was made from, under any decorators and partials."""
    inner: Function = inspect.unwrap(function)
    return origin_of(inner.func) if isinstance(inner, functools.partial) else inner


def named_layer(function: Function) -> Function:
    """What has a callable's name and docstring. A partial has none, unless it was given them."""
    if isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        return named_layer(function.func)
    return function


def name_of(function: Function) -> str:
    named = named_layer(function)
    return getattr(named, "__name__", type(named).__name__)


def docstring_of(function: Function) -> str | None:
    named = named_layer(function)
    is_instance = not hasattr(named, "__name__")
    # `getdoc` would give a `__call__` without a docstring that of `type.__call__`.
    if is_instance and (of_call := type(named).__call__.__doc__):
        return inspect.cleandoc(of_call)
    return inspect.getdoc(named)


def parameters_of(function: Function) -> Parameters:
    """Leaves out what a partial has bound, which a model must neither see nor replace."""
    inner = inspect.unwrap(function, stop=lambda layer: isinstance(layer, functools.partial))
    if not isinstance(inner, functools.partial):
        return dict(read_signature(function).parameters)
    parameters = parameters_of(inner.func)
    positional = [name for name, one in parameters.items() if one.kind < one.VAR_POSITIONAL]
    bound = {*positional[: len(inner.args)], *inner.keywords}
    return {name: one for name, one in parameters.items() if name not in bound}


def hint_of(function: Function, parameter: inspect.Parameter) -> Any:  # noqa: ANN401
    """Evaluates only this hint, since others may name what is imported only for a type checker."""
    if parameter.annotation is parameter.empty:
        return Any
    origin = origin_of(function)
    module = sys.modules.get(origin.__module__)
    namespace = getattr(origin, "__globals__", vars(module) if module else {})
    type_parameters = {one.__name__: one for one in getattr(origin, "__type_params__", ())}
    holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
    return get_type_hints(holder, namespace, type_parameters, include_extras=True)["hint"]
