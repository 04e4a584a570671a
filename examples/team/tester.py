#!/usr/bin/env python3
"""The tester: it runs the example in each function that the coder has written."""

import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).with_name("converter")


def passes(file: Path) -> bool:
    # What doctest prints goes to the host's log, and not into the answer.
    test = subprocess.run([sys.executable, "-B", "-m", "doctest", file], stdout=sys.stderr)
    return test.returncode == 0


files = sorted(PROJECT.glob("*.py"))
failed = [f"`{file.name}`" for file in files if not passes(file)]
print(f"{len(files) - len(failed)} of {len(files)} tests pass.")
if failed:
    print(f"\nThese fail: {', '.join(failed)}.")
