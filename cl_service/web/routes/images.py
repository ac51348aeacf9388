"""An image's page, and its pictures."""

from typing import Any, Literal

from fastapi import APIRouter
from starlette.responses import Response

from cl_service.store.pages.details import Box
from cl_service.web.rendering import ASSETS
from cl_service.web.visit import Here, PathImageId
from cl_service.workflows.browsing import image, thumbnails

api = APIRouter(tags=["Images"])
pages = APIRouter()

SIDES = {"small": 480, "large": 1600}
AS_JPEG: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"image/jpeg": {}}}},
}
_PLACEHOLDER = (ASSETS / "placeholder.svg").read_bytes()


def jpeg(content: bytes) -> Response:
    return Response(content, 200, {"Cache-Control": "private, max-age=600"}, "image/jpeg")


@api.get("/images/{image_id}")
def describe_image(here: Here, image_id: PathImageId) -> image.Image:
    """An image's record, labels, concepts and stored boxes."""
    return image.describe(here.database, image_id)


@api.get("/images/{image_id}/picture", **AS_JPEG)
def image_picture(
    here: Here, image_id: PathImageId, size: Literal["small", "large"] = "small"
) -> Response:
    """An upright JPEG of at most 480 or 1,600 pixels, or an SVG placeholder for a lost file."""
    content = thumbnails.preview(here.database, image_id, SIDES[size])
    if content is None:
        return Response(
            _PLACEHOLDER, 200, {"Cache-Control": "private, max-age=60"}, "image/svg+xml"
        )
    return jpeg(content)


@api.post("/images/{image_id}/boxes")
def find_boxes(here: Here, image_id: PathImageId) -> list[Box]:
    """Find where the image's concepts are, and store the boxes in `cl.detections`."""
    found = describe_image(here, image_id)
    names = [seen.concept for seen in found.concepts or found.guesses]
    here.service.collection(found.collection).detect([image_id], names)
    return describe_image(here, image_id).boxes


@pages.get("/images/{image_id}")
def image_page(here: Here, image_id: PathImageId) -> Response:
    found = describe_image(here, image_id)
    here.wanted = found.collection
    return here.page("image.html", image=found)
