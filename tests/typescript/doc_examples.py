"""Finds the JSON request bodies in a page of the manual, and the operation that each is for.

A body is one of these:
- The data of a `curl` or `api` command that calls the REST API, written out or made by `jq -n`.
- What follows the request line of an `http` block.
- An object in a `json` block or in backticks that has an operation's required fields, and at least
  one of its fields. A block right after a shell block is that command's output.
"""

import json
import re
import shlex
import subprocess
from dataclasses import dataclass
from itertools import groupby, pairwise

METHODS = ("get", "post", "put", "patch", "delete")
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```\s*", re.MULTILINE | re.DOTALL)
_DATA = ("-d", "--data", "--data-raw", "--data-binary", "--json")
_BETWEEN_COMMANDS = "();|&\n"


@dataclass(frozen=True)
class Example:
    method: str
    path: str
    body: object


def json_bodies(document):
    """The schema of each operation's JSON body, by method and path."""
    found = {}
    for path, methods in document["paths"].items():
        for method in METHODS:
            bodies = methods.get(method, {}).get("requestBody", {}).get("content", {})
            if path.startswith("/api/") and "application/json" in bodies:
                schema = bodies["application/json"]["schema"]
                schema = schema.get("anyOf", [schema])[0]
                name = schema.get("$ref", "").rpartition("/")[2]
                found[method, path] = document["components"]["schemas"].get(name, schema)
    return found


def examples_in(page, document):
    bodies, end_of_shell = json_bodies(document), None
    for block in _BLOCK.finditer(page):
        language, text = block.groups()
        if language in ("sh", "bash", "shell"):
            end_of_shell = block.end()
            yield from (_addressed(*call, bodies) for call in _calls(text))
        elif language == "http":
            head, _, body = text.partition("\n\n")
            if body:
                yield _addressed(*head.split()[:2], body, bodies)
        elif language == "json" and block.start() != end_of_shell:
            yield from _by_its_fields(text, bodies)
    for text in re.findall(r'`(\{"[^`]*\})`', _BLOCK.sub("", page)):
        yield from _by_its_fields(text, bodies)


def _calls(script):
    if not re.search(r"\b(curl|api) ", script):
        return
    words = shlex.shlex(
        script.replace("\\\n", " "), posix=True, punctuation_chars=_BETWEEN_COMMANDS
    )
    words.whitespace, words.whitespace_split = " \t", True
    runs = groupby(words, lambda word: not word.strip(_BETWEEN_COMMANDS))
    commands = [list(run) for is_between, run in runs if not is_between]
    for before, command in pairwise([[], *commands]):
        after = dict(pairwise(command))
        body = next((after[flag] for flag in _DATA if flag in after), None)
        url = next((it for it in command if re.match(r"(?i)\$\{?api\b|\S*/api/v1/", it)), None)
        if body is None:
            continue
        if "api" in after:
            method, url = after["api"], f"/api/v1{after[after['api']]}"
        elif "curl" in after and url:
            method = after.get("-X") or after.get("--request") or "POST"
        else:
            continue
        if body == "@-" and before[:2] == ["jq", "-n"]:
            body = subprocess.check_output(before, text=True)
        yield method, url, body


def _addressed(method, url, body, bodies):
    asked = url.partition("?")[0]
    for its_method, path in bodies:
        pattern = re.sub(r"\{\w+\}", "[^/]+", path)
        if its_method == method.lower() and re.search(f"{pattern}$", asked):
            return Example(its_method, path, json.loads(body))
    raise LookupError(f"{method} {url} is not an operation with a JSON body.")


def _by_its_fields(text, bodies):
    try:
        body = json.loads(text)
    except ValueError:
        return  # It is a sketch, such as {"data": …}.
    fields = set(body) if isinstance(body, dict) else set()
    if "statusCode" in fields:
        return  # It is a refusal, whose `message` is also a field of a job's edit.
    shared = {
        operation: len(fields & schema["properties"].keys())
        for operation, schema in bodies.items()
        if fields.issuperset(schema.get("required", ()))
    }
    if shared[best := max(shared, key=shared.get)]:
        yield Example(*best, body)
