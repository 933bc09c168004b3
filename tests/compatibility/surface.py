"""The public surface of a running Decisis, as named lists of facts. A later release may add facts, and lose none."""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.support.daemon import Daemon
from tests.support.processes import PATIENCE

Facts = dict[str, list[str]]
_JSON_COMMANDS = ("status --json", "check --command make --json", "stats --json", "profile list --json", "export")


def commands(daemon: Daemon, known: Facts) -> Facts:
    command = [sys.executable, Path(__file__).with_name("command_line.py"), daemon.program[-1], json.dumps(known)]
    return json.loads(subprocess.check_output(command, env=daemon.env, timeout=PATIENCE))


def outputs(daemon: Daemon, _: Facts) -> Facts:
    """The fields that scripts read from commands."""
    found = {}
    for command in _JSON_COMMANDS:
        printed = daemon.cli(*command.split()).stdout
        rows = json.loads(f"[{','.join(printed.splitlines())}]" if command == "export" else printed)
        found[command] = sorted({key for row in (rows if isinstance(rows, list) else [rows]) for key in row})
    return found


def http(daemon: Daemon, known: Facts) -> Facts:
    document = daemon.owner.get("/openapi.json").raise_for_status().json()
    schemas, found = document["components"]["schemas"], {}
    for name, schema in schemas.items():
        found[_plain(name)] = sorted({*found.get(_plain(name), ()), *_fields(schema)})
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            parameters = {one["name"]: one for one in route.get("parameters", ())}
            facts = [f"named {route['operationId']}", *(f"status {status}" for status in route["responses"])]
            facts += _fields({"properties": {name: one["schema"] for name, one in parameters.items()}})
            facts.append(_needs("needs", [name for name, one in parameters.items() if one.get("required")]))
            facts += [f"gives {kind}" for kind in _kinds(_json_schema(route["responses"].get("200", {})))]
            if body := _json_schema(route.get("requestBody", {})):
                body = schemas[body["$ref"].rpartition("/")[2]] if "$ref" in body else body
                facts += [_needs("body needs", body.get("required", ())), *(f"body {one}" for one in _fields(body))]
            found[f"{method.upper()} {path}"] = sorted(facts)
    for path in ("/", "/docs", "/sign-in"):
        found[f"GET {path}"] = [f"status {daemon.owner.get(path).status_code}"]
    classes = {_plain(name) for name, schema in schemas.items() if "properties" in schema}
    return _with_narrower_classes(found, known, classes)


def _with_narrower_classes(found: Facts, known: Facts, classes: set[str]) -> Facts:
    """A class will do in the place of a plain object, and of any earlier class whose fields it has."""

    def also(fact: str) -> list[str]:
        start, _, name = fact.rpartition(" ")
        if not known or name not in classes:
            return []
        earlier = [one for one in classes & known.keys() if set(known[one]) <= set(found[name])]
        return [f"{start} {one}" for one in ("object", *earlier)]

    return {name: [one for fact in facts for one in (fact, *also(fact))] for name, facts in found.items()}


def mcp(daemon: Daemon, _: Facts) -> Facts:
    async def list_tools():
        server = StdioServerParameters(command=daemon.program[0], args=[*daemon.program[1:], "mcp"], env=daemon.env)
        async with Client(server) as client:
            return (await client.list_tools()).tools

    return {
        tool.name: [
            _needs("needs", tool.input_schema.get("required", ())),
            *_fields(tool.input_schema),
            *(f"gives {field}" for field in _fields(tool.output_schema or {})),
        ]
        for tool in asyncio.run(list_tools())
    }


PARTS = (commands, outputs, http, mcp)


def _json_schema(message: dict) -> dict:
    return message.get("content", {}).get("application/json", {}).get("schema", {})


def _needs(label: str, names) -> str:
    """One fact for them all, so that a new required field loses it."""
    return f"{label} {', '.join(sorted(names)) or 'nothing'}"


def _fields(schema: dict) -> list[str]:
    fields = schema.get("properties")
    if fields is None:
        return _kinds(schema)
    return sorted(f"{name}: {kind}" for name, field in fields.items() for kind in _kinds(field) or ["any"])


def _kinds(schema: dict) -> list[str]:
    """Each type or value that it can have."""
    if "$ref" in schema:
        return [_plain(schema["$ref"].rpartition("/")[2])]
    if "anyOf" in schema:
        return [kind for choice in schema["anyOf"] for kind in _kinds(choice)]
    if "enum" in schema or "const" in schema:
        return [f"'{value}'" for value in schema.get("enum") or [schema["const"]]]
    if schema.get("type") == "array":
        return [f"list of {kind}" for kind in _kinds(schema.get("items", {})) or ["any"]]
    return [schema["type"]] if "type" in schema else []


def _plain(name: str) -> str:
    """Without what the framework adds to tell classes apart, which names the module or the direction."""
    return re.sub(r"^(?:[a-z_]+__)+|-(?:Input|Output)$", "", name)
