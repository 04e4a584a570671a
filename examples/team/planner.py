#!/usr/bin/env python3
"""The planner: it has the coder make a change and the tester check it, and then reports."""

import json
import os
import re
import sys
import urllib.request

USAGE = """I can have a conversion added to our project. Ask me, for example:

> Add a conversion from miles to kilometres"""

# The endpoint is on this machine, so no proxy must come between.
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def call(tool: str, **arguments: object) -> str:
    """Calls one of Band's tools at the endpoint that the host has opened for this turn."""
    params = {"name": tool, "arguments": arguments}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = {
        "Authorization": f"Bearer {os.environ['BAND_MCP_TOKEN']}",
        "Content-Type": "application/json",
    }
    request = urllib.request.Request(os.environ["BAND_MCP_URL"], json.dumps(body).encode(), headers)
    with opener.open(request) as response:
        result = json.load(response)["result"]
    text: str = result["content"][0]["text"]
    if result.get("isError"):
        sys.exit(text)
    return text


def ask(teammate: str, question: str) -> str:
    """Returns the teammate's answer, without the mention at its start."""
    result = json.loads(call("band_ask", content=question, mentions=[teammate]))
    if result["timed_out"]:
        sys.exit(f"The {teammate} has not answered")
    answer: str = result["messages"][-1]["content"]
    return re.sub(r"^@\S+\s+", "", answer)


def work_on(request: str) -> str:
    wanted = re.search(r"(\w+) (?:to|into) (\w+)\W*$", request)
    if not wanted:
        return USAGE
    source, target = wanted.groups()

    change = ask("coder", f"Please add a conversion from {source} to {target}.")
    if not change.startswith("I have added"):
        return f"Nothing has changed. The coder says: {change}"
    verdict = ask("tester", "The coder has finished. Please run the tests.")
    return (
        f"Here is the report.\n\n### From {source} to {target}\n\n"
        "| Step | Who | Outcome |\n| --- | --- | --- |\n"
        f"| Build | Coder | {change.splitlines()[0]} |\n"
        f"| Test | Tester | {verdict.splitlines()[0]} |"
    )


print(work_on(sys.stdin.read()))
