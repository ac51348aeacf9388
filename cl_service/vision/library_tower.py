"""The image side of any other backbone, such as a ResNet or a Swin, run by transformers."""

import torch
import transformers
from torch import Tensor
from torch.nn import functional

from cl_service.device import best_device
from cl_service.errors import UserError
from cl_service.vision.checkpoint import fastest_dtype, verified_weights
from cl_service.vision.encoder_spec import EncoderSpec


class LibraryTower:
    def __init__(self, spec: EncoderSpec) -> None:
        self._spec = spec
        device = best_device()
        folder = verified_weights(spec)[0].parent
        # Otherwise it reports at length on a classifier's head, which is not wanted here.
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            model, report = transformers.AutoModel.from_pretrained(
                folder,
                dtype=fastest_dtype(device),
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
            )
        except (ValueError, OSError, ImportError) as error:
            reason = str(error).strip().splitlines()[0]
            raise UserError(f"transformers cannot load {spec.name}: {reason}") from error
        # They would be drawn at random, differently in every process.
        if missing := report["missing_keys"]:
            raise UserError(
                f"{spec.name} cannot be an encoder: its weights have no {min(missing)}."
            )
        self._model = model.to(device)
        self._mean, self._std = 255 * torch.tensor([spec.mean, spec.std], device=device)

    def __call__(self, pixels: Tensor) -> Tensor:
        """Unit embeddings (n, d) of uint8 pixels (n, height, width, 3)."""
        values = ((pixels - self._mean) / self._std).permute(0, 3, 1, 2).to(self._model.dtype)
        pooled = self._model(pixel_values=values).get("pooler_output")
        if pooled is None or pooled[0].numel() != self._spec.dimensions:
            raise UserError(f"{self._spec.name} cannot be an encoder: it has no pooled output.")
        return functional.normalize(pooled.flatten(1).float(), dim=-1)
