#!/usr/bin/env python3
"""The coder: it writes a function that converts between two units, in the folder `converter`."""

import re
import sys
from pathlib import Path

PROJECT = Path(__file__).with_name("converter")
LENGTHS = {
    "centimetres": 0.01,
    "inches": 0.0254,
    "feet": 0.3048,
    "metres": 1,
    "kilometres": 1000,
    "miles": 1609.344,
}
MASSES = {"grams": 1, "ounces": 28.349523125, "pounds": 453.59237, "kilograms": 1000}
FUNCTION = '''def {name}(value: float) -> float:
    """
    >>> round({name}(10.0), 4)
    {example}
    """
    return value * {factor:.10g}
'''


def add_conversion(source: str, target: str) -> str:
    sizes = next((units for units in (LENGTHS, MASSES) if {source, target} <= units.keys()), None)
    if sizes is None:
        return f"I can convert between {', '.join(LENGTHS)}, or between {', '.join(MASSES)}."

    name = f"{source}_to_{target}"
    file = PROJECT / f"{name}.py"
    factor = sizes[source] / sizes[target]
    code = FUNCTION.format(name=name, factor=factor, example=round(10 * factor, 4))
    PROJECT.mkdir(exist_ok=True)
    file.write_text(code)
    return f"I have added `{file.name}`.\n\n```python\n{code}```"


request = sys.stdin.read().lower().replace("meters", "metres")
wanted = re.search(r"(\w+) to (\w+)\W*$", request)
print(add_conversion(*wanted.groups()) if wanted else "Name two units, such as feet to metres.")
