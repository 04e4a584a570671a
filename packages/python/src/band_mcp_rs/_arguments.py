"""The arguments that a model gives a function: their schema, and their validation."""

import inspect
import threading
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel, Field, PydanticUserError, ValidationError, create_model
from pydantic_core import PydanticUndefined, to_json

from band_mcp_rs._child import Json, RefusedCallError
from band_mcp_rs._results import comes_from
from band_mcp_rs._signature import Function, hint_of, parameters_of

# FastMCP's `Depends` is from one of the last two, as its version has it.
FASTMCP_PACKAGES = {"mcp", "fastmcp", "docket", "uncalled_for"}


class Arguments:
    """Raises a `TypeError` that gives the reason, if a model cannot call the function."""

    def __init__(self, name: str, function: Function) -> None:
        parameters = parameters_of(function)
        if "self" in parameters:
            raise TypeError(f"{name} is a method: make a tool of `instance.{name}`")
        # A call supplies these, and the model never sees them.
        room = parameters.pop("room", None)
        if room and room.annotation in (int, "int"):
            raise TypeError(f"{name} cannot take `room` as a number: it gets the chat room's id")
        self._supplied = ["room"] if room else []
        self._parameters: list[inspect.Parameter] = []
        for parameter in parameters.values():
            try:
                self._add(parameter.replace(annotation=hint_of(function, parameter)))
            except (NameError, AttributeError) as error:
                reason = f"its type must be known when the program runs, but {error}"
                raise TypeError(f"{name} cannot take `{parameter.name}`: {reason}") from error
            except TypeError as error:
                raise TypeError(f"{name} cannot take `{parameter.name}`: {error}") from error

        own_model = only_model(self._parameters)
        self._takes_model = own_model is not None
        self.model = own_model or model_of(name, self._parameters)
        self.schema = self.model.model_json_schema()
        if self.schema.get("type", "object") != "object":
            raise TypeError(f"{name}: its only parameter is a model, so that must be of an object")

    def _add(self, parameter: inspect.Parameter) -> None:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            bare = parameter.replace(annotation=parameter.empty)
            raise TypeError(f"a model cannot pass `{bare}` by its name")
        if parameter.name == "cancelled" and parameter.annotation is threading.Event:
            self._supplied.append(parameter.name)
        else:
            refuse_injected(parameter)
            refuse_unsendable(parameter)
            self._parameters.append(parameter)

    def keywords(self, sent: Json, *, room: str | None, cancelled: threading.Event) -> Json:
        """What to call the function with."""
        valid = validate(self.model, sent)
        values = [valid] if self._takes_model else [value for _, value in valid]
        names = [parameter.name for parameter in self._parameters]
        keywords: Json = dict(zip(names, values, strict=True))
        supplied = {"room": room, "cancelled": cancelled}
        return keywords | {name: supplied[name] for name in self._supplied}


def refuse_injected(parameter: inspect.Parameter) -> None:
    """Such a parameter would pass for an argument, and get what the model has made up."""
    is_dependency = "Dependency" in (base.__name__ for base in type(parameter.default).__mro__)
    is_injected = is_dependency and comes_from(type(parameter.default), FASTMCP_PACKAGES)
    if is_injected or holds_context(parameter.annotation):
        raise TypeError(
            "only FastMCP supplies a `Context` or a dependency. "
            "Take `room`, and bind anything else with `functools.partial`"
        )


def holds_context(hint: object) -> bool:
    kind = get_origin(hint) or hint
    if isinstance(kind, type) and kind.__name__.partition("[")[0] == "Context":
        return comes_from(kind, FASTMCP_PACKAGES)
    return any(map(holds_context, get_args(hint)))


def refuse_unsendable(parameter: inspect.Parameter) -> None:
    try:
        model_of(parameter.name, [parameter]).model_json_schema()
    except PydanticUserError as error:
        # The rest is advice on settings of Pydantic that would not help here.
        first_sentence = error.message.partition(". ")[0].partition("\n")[0]
        raise TypeError(f"a model cannot send its type as JSON. {first_sentence}") from error


def only_model(parameters: list[inspect.Parameter]) -> type[BaseModel] | None:
    """The model whose fields are the arguments. One that has a default stays one argument."""
    is_lone = len(parameters) == 1 and parameters[0].default is parameters[0].empty
    hint = parameters[0].annotation if is_lone else None
    return hint if isinstance(hint, type) and issubclass(hint, BaseModel) else None


def model_of(name: str, parameters: list[inspect.Parameter]) -> type[BaseModel]:
    # By alias, since Pydantic keeps names such as `json` and `model_config` for itself.
    fields: Json = {
        f"argument_{position}": (
            Annotated[with_description(parameter.annotation), Field(alias=parameter.name)],
            PydanticUndefined if parameter.default is parameter.empty else parameter.default,
        )
        for position, parameter in enumerate(parameters)
    }
    return create_model(name, **fields)


def with_description(hint: Any) -> Any:  # noqa: ANN401
    """As in FastMCP, the text in `Annotated[int, "How many"]` describes the argument."""
    match get_args(hint):
        case (kind, str(description)) if get_origin(hint) is Annotated:
            return Annotated[kind, Field(description=description)]
        case _:
            return hint


def validate(model: type[BaseModel], arguments: Json) -> BaseModel:
    """Words the errors for a model: Pydantic's own text repeats the value, and adds links."""
    try:
        # From JSON, where even a strict field takes a date as text.
        return model.model_validate_json(to_json(arguments))
    except ValidationError as error:
        faults = (
            f"`{'.'.join(map(str, fault['loc'])) or 'arguments'}`: {fault['msg']}."
            for fault in error.errors()
        )
        raise RefusedCallError(" ".join(faults)) from error
