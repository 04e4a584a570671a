"""Any value, in the types that JSON has."""

import json
import math
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json

ANY_VALUE: TypeAdapter[Any] = TypeAdapter(Any)


def to_plain(value: object) -> object:
    """A number that JSON lacks becomes its name, such as "NaN", so that none reads as null."""
    text = to_json(value, inf_nan_mode="constants", fallback=own_text)
    plain = json.loads(text, parse_constant=str)
    # Within a model, Pydantic still writes null for those numbers. Its dump for Python keeps them.
    try:
        exact = ANY_VALUE.dump_python(value, by_alias=True)
    except TypeError:
        # A set of models has no such dump.
        return plain
    return restore_numbers(plain, exact)


def restore_numbers(plain: object, exact: object) -> object:
    match plain, exact:
        case None, float(number) if not math.isfinite(number):
            return json.dumps(number)
        case dict(fields), dict(exact_fields) if len(fields) == len(exact_fields):
            values = map(restore_numbers, fields.values(), exact_fields.values())
            return dict(zip(fields, values, strict=True))
        case list(items), [*exact_items] if len(items) == len(exact_items):
            return list(map(restore_numbers, items, exact_items))
        case _:
            return plain


def own_text(value: object) -> str:
    """The text of a value that Pydantic does not know. A `repr` is only for debugging."""
    kind: Any = type(value)
    if kind.__str__ is object.__str__:
        raise ValueError(f"`{kind.__name__}` has no form in JSON")
    return str(value)
