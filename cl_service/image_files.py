"""Opening image files with Pillow, set up once for all who read them."""

import warnings
from typing import BinaryIO

import pillow_heif
from PIL import Image

MAX_PIXELS = 300_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF")

pillow_heif.register_heif_opener()
# Pillow's own guard would refuse real panoramas, and its remarks on metadata name no file.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", module=r"PIL\.")


def open_image(file: BinaryIO) -> Image.Image:
    """The image with its headers read and its pixels not yet decoded."""
    image = Image.open(file, formats=FORMATS)
    if image.width * image.height > MAX_PIXELS:  # Pillow only warns, up to twice its limit.
        raise Image.DecompressionBombError
    return image
