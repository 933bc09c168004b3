"""The API reference page, drawn from the OpenAPI document. It has no scripts, and loads nothing."""

import json
import re
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from markupsafe import Markup, escape

router = APIRouter(include_in_schema=False)
_HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"}


def _type_of(schema: dict[str, Any]) -> Markup:
    if reference := schema.get("$ref"):
        return Markup('<a href="#{0}">{0}</a>').format(reference.rpartition("/")[2])
    if choices := schema.get("anyOf"):
        return Markup(" or ").join(map(_type_of, choices))
    if choices := schema.get("enum"):
        return Markup(" | ").join(map(json.dumps, choices))
    if schema.get("type") == "array":
        return Markup("list of {}").format(_type_of(schema.get("items", {})))
    return escape(schema.get("type", "any"))


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


@router.get("/docs")
async def reference_page(request: Request) -> HTMLResponse:
    from jinja2 import Environment, FileSystemLoader

    templates = Environment(loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True)
    templates.filters |= {"type_of": _type_of, "prose": _prose}
    return HTMLResponse(templates.get_template("reference.html").render(request.app.openapi()), headers=_HEADERS)
