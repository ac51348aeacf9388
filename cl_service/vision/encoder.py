"""Pictures and texts to unit vectors."""

import functools
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch
from PIL import Image

from cl_service.arrays import Floats
from cl_service.device import best_device
from cl_service.errors import UserError
from cl_service.vision.checkpoint import Checkpoint
from cl_service.vision.encoder_spec import EncoderSpec
from cl_service.vision.image_tower import ImageTower
from cl_service.vision.text_tower import TextTower

# On a CPU, a small batch reuses its memory, where a large one has it mapped afresh for every
# layer. A GPU needs a large one to be busy.
_CPU_BATCH = 4
_GPU_BATCH = 256

Input = TypeVar("Input")


class Encoder:
    """A pretrained model. Its image and text sides are each loaded when first used."""

    def __init__(self, spec: EncoderSpec) -> None:
        self.spec = spec
        self.device = best_device()
        self.batch_size = _CPU_BATCH if self.device.type == "cpu" else _GPU_BATCH

    @functools.cached_property
    def image_tower(self) -> Callable[[torch.Tensor], torch.Tensor]:
        if self.spec.has_patches:
            return ImageTower(self.spec)
        from cl_service.vision.library_tower import LibraryTower  # Takes seconds to import.

        return LibraryTower(self.spec)

    @functools.cached_property
    def text_tower(self) -> TextTower:
        if not self.spec.has_text:
            raise UserError(
                f"The encoder {self.spec.name} has no text side.",
                "Use example images, or a collection with a SigLIP or CLIP encoder.",
            )
        return TextTower(self.spec)

    @functools.cached_property
    def scale_and_bias(self) -> tuple[float, float | None]:
        """What turns the cosine of a text and a picture into a logit. CLIP has no bias."""
        checkpoint = Checkpoint(self.spec, "text")
        bias = float(checkpoint["logit_bias"]) if "logit_bias" in checkpoint else None
        return float(checkpoint["logit_scale"].float().exp()), bias

    def resize(self, picture: Image.Image) -> Image.Image:
        """The picture at the model's size. `embed_pictures` does this for those that need it."""
        size = (self.spec.side, self.spec.side)
        return picture if picture.size == size else picture.resize(size, self.spec.resample)

    def embed_pictures(self, pictures: Sequence[Image.Image]) -> Floats:
        """Unit float32 embeddings (n, d) of RGB pictures."""
        tower = self.image_tower
        return self._in_batches(
            lambda batch: tower(self.to_pixels([self.resize(picture) for picture in batch])),
            pictures,
        )

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """Unit float32 embeddings (n, d), in the space of the pictures'."""
        return self._in_batches(self.text_tower, texts)

    def to_pixels(self, pictures: Sequence[Image.Image]) -> torch.Tensor:
        """Pictures of one size as uint8 (n, height, width, 3) on the model's device."""
        width, height = pictures[0].size
        pinned = self.device.type == "cuda"
        pixels = torch.empty(len(pictures), height, width, 3, dtype=torch.uint8, pin_memory=pinned)
        np.stack([np.asarray(picture) for picture in pictures], out=pixels.numpy())
        return pixels.to(self.device, non_blocking=pinned)

    @torch.inference_mode()
    def _in_batches(
        self, embed: Callable[[Sequence[Input]], torch.Tensor], inputs: Sequence[Input]
    ) -> Floats:
        embeddings = np.empty((len(inputs), self.spec.dimensions), np.float32)
        done = 0
        while batch := inputs[done : done + self.batch_size]:
            try:
                embeddings[done : done + len(batch)] = embed(batch).cpu().numpy()
                done += len(batch)
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise UserError(
                        f"There is too little free memory on {self.device} for {self.spec.name}.",
                        "Free some, or set CL_DEVICE=cpu.",
                    ) from None
                self.batch_size = len(batch) // 2
        return embeddings


@functools.cache
def load_encoder(spec: EncoderSpec) -> Encoder:
    """The encoder of that spec, loaded once per process."""
    return Encoder(spec)
