"""From a file's bytes to the picture that a viewer would show."""

import contextlib
import functools
import io
import struct
import threading
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from cl_service.image_files import FORMATS, MAX_PIXELS, open_image
from cl_service.vision.unreadable import UnreadableImage

# Larger pictures are decoded one at a time, so that memory does not grow with the threads.
_LARGE_PIXELS = 50_000_000
_large_picture_lock = threading.Lock()

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)


@dataclass(frozen=True)
class Picture:
    """An upright sRGB `image`, perhaps reduced, and the upright size of the original."""

    image: Image.Image
    width: int
    height: int


def decode(data: bytes, min_side: int | None = None) -> Picture:
    """Decode a file's first frame, on white, reduced as far as leaves both sides `min_side`."""
    try:
        return _decode(data, min_side)
    except UnidentifiedImageError:
        reason = f"Not an image in a known format ({', '.join(FORMATS)})."
        raise UnreadableImage(reason if data else "The file is empty.") from None
    except Image.DecompressionBombError:
        limit = MAX_PIXELS // 10**6
        raise UnreadableImage(f"The image has more than the limit of {limit} megapixels.") from None
    except MemoryError:
        raise UnreadableImage("There is not enough memory to decode the image.") from None
    except Exception as error:  # Decoders raise nearly every built-in error on damaged files.
        raise UnreadableImage(f"The image is damaged: {str(error).strip()}") from error


def thumbnail(data: bytes, side: int) -> bytes:
    """A JPEG of the upright picture that fits a square of `side` pixels."""
    image = decode(data, side).image
    image.thumbnail((side, side))
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()


def _decode(data: bytes, min_side: int | None) -> Picture:
    image = open_image(io.BytesIO(data))
    width, height = image.size
    if min_side and image.format in ("JPEG", "MPO"):
        image.draft(None, (min_side, min_side))
    with _large_picture_lock if width * height > _LARGE_PIXELS else contextlib.nullcontext():
        image.load()
        # Read after loading: the TIFF and HEIF decoders turn the picture and then drop the tag.
        orientation = _orientation(image)
        profile = image.info.get("icc_profile")
        image = _with_plain_channels(image)
        if min_side and (factor := min(image.size) // (2 * min_side)) > 1:
            image = image.reduce(factor)
        image = _in_srgb_on_white(image, profile)
    if orientation in _UPRIGHT:
        image = image.transpose(_UPRIGHT[orientation])
    if orientation in _SIDEWAYS:
        width, height = height, width
    return Picture(image, width, height)


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, TypeError, struct.error):
        return 1  # Viewers show a sound picture whose EXIF block is damaged.


def _with_plain_channels(image: Image.Image) -> Image.Image:
    """The image with 8 bits a channel and no palette: L, LA, RGB, RGBA or CMYK."""
    if image.mode.startswith("I;16"):
        values = np.asarray(image)
        grey = (values >> 8).astype(np.uint8)
        grey[values == image.info.get("transparency", -1)] = 255
        return Image.fromarray(grey)
    if image.mode in ("I", "F"):
        # These have no agreed white, so viewers stretch them over the range they use.
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        values = (values - values.min()) * (255 / (np.ptp(values) or 1))
        return Image.fromarray(values.round().astype(np.uint8))
    if image.mode in ("LA", "RGBA", "CMYK"):
        return image
    if image.has_transparency_data:
        return image.convert("RGBA")
    if image.mode in ("L", "RGB"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def _in_srgb_on_white(image: Image.Image, profile: bytes | None) -> Image.Image:
    alpha = image.getchannel("A") if image.mode in ("LA", "RGBA") else None
    colours = image.convert(image.mode.removesuffix("A"))
    transform = _transform_to_srgb(profile, colours.mode) if profile else None
    colours = transform.apply(colours) if transform else colours.convert("RGB")
    if alpha:
        colours = Image.composite(colours, Image.new("RGB", image.size, "white"), alpha)
    colours.info = {}
    return colours


@functools.lru_cache(maxsize=16)
def _transform_to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is damaged or made for other channels, which viewers ignore."""
    try:
        return ImageCms.buildTransform(
            io.BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # Threads share the transform.
        )
    except ImageCms.PyCMSError:
        return None
