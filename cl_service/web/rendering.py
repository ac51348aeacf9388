"""Rendering templates and error pages."""

import hashlib
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from cl_schema.addresses import without_secrets

MAX_UPLOAD_MB = 50
ASSETS = Path(__file__).with_name("static")
# Browsers keep the assets for good, so their address has to change when they do.
_contents = b"".join(file.read_bytes() for file in sorted(ASSETS.rglob("*.*")))
ASSETS_PATH = f"/static/{hashlib.sha256(_contents).hexdigest()[:12]}"


def wants_json(request: Request) -> bool:
    return bool(request.scope["path"].startswith(("/api/", "/openapi.json")))


def render(template: str, **values: Any) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(values))


def problem(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    """An error: JSON for the API and for a part of a page, else a page that needs no database."""
    message = without_secrets(message)
    if wants_json(request) or request.scope["path"].startswith("/parts/"):
        return JSONResponse({"detail": message}, status, headers)
    query = [item for item in request.query_params.multi_items() if item[0] != "token"]
    # A link to the concepts of a collection whose gallery has just failed would lead nowhere.
    collection = None if request.scope["path"] == "/" else dict(query).get("collection")
    page = render(
        "problem.html", status=status, message=message, collection=collection, query=query
    )
    return HTMLResponse(page.body, status, headers)


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _percent(share: float) -> str:
    """Nothing that a model says is certain, so it never rounds to 0% or to 100%."""
    return f"{min(max(share, 0.01), 0.99):.0%}"


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


_templates = Environment(
    loader=PackageLoader("cl_service.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(max_upload_mb=MAX_UPLOAD_MB, static=ASSETS_PATH)
_templates.filters |= {
    "as_text": _as_text,
    "counted": counted,
    "log1p": math.log1p,
    "number": "{:,}".format,
    "percent": _percent,
    "score": "{:z.1f}".format,
}
