"""Files on their way from the browser, and to it."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request
from starlette.background import BackgroundTask
from starlette.responses import FileResponse

from cl_service.home import private_folder
from cl_service.web.rendering import MAX_UPLOAD_MB

TAKES_A_FILE: dict[str, Any] = {
    "openapi_extra": {
        "requestBody": {"required": True, "content": {"application/octet-stream": {}}}
    },
    "responses": {413: {"description": f"The file is larger than {MAX_UPLOAD_MB} MB."}},
}


async def _content(request: Request) -> bytes:
    return await request.body()


Content = Annotated[bytes, Depends(_content)]


def download(name: str, write: Callable[[Path], object]) -> FileResponse:
    """A file that `write` makes whole before any is sent, so that an error is no half download."""
    folder = tempfile.TemporaryDirectory(dir=private_folder("cache"))
    file = Path(folder.name, name)
    write(file)
    return FileResponse(file, filename=name, background=BackgroundTask(folder.cleanup))
