"""A model's weights and settings, read straight from its safetensors files.

The names in checkpoints are stable, unlike those of transformers' modules, and reading them
takes a fraction of the time that importing transformers does.
"""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open

from cl_service.device import best_device
from cl_service.errors import UserError
from cl_service.vision.encoder_spec import EncoderSpec
from cl_service.vision.model_files import current_revision, read_json, weight_files

# config.json leaves out what equals transformers' defaults.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "siglip": {"hidden_act": "gelu_pytorch_tanh", "layer_norm_eps": 1e-6},
    "clip": {"hidden_act": "quick_gelu", "layer_norm_eps": 1e-5},
    "dinov2": {"hidden_act": "gelu", "layer_norm_eps": 1e-6},
    "dinov2_with_registers": {"hidden_act": "gelu", "layer_norm_eps": 1e-6},
    "vit": {"hidden_act": "gelu", "layer_norm_eps": 1e-12},
}


def fastest_dtype(device: torch.device) -> torch.dtype:
    """Half precision on a GPU. On a CPU, bfloat16 only where it is native: emulated, it is slow."""
    if device.type != "cpu":
        return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def verified_weights(spec: EncoderSpec) -> list[Path]:
    """The weights' files. Unlike a commit on the hub, a local folder can change."""
    if Path(spec.name).is_absolute() and current_revision(spec.name) != spec.revision:
        raise UserError(
            f"The weights in {spec.name} are not those that embedded this collection.",
            "Put them back, or change the collection's encoder.",
        )
    return weight_files(spec.name, spec.revision)


class Checkpoint:
    """The `side` ("vision" or "text") of a model. Tensors are read when they are asked for."""

    def __init__(self, spec: EncoderSpec, side: str) -> None:
        self._name = spec.name
        config = read_json(spec.name, spec.revision, "config.json")
        self.family: str = config["model_type"]
        settings = _DEFAULTS[self.family] | config.get(f"{side}_config", config)
        usual_heads = 8 if (self.family, side) == ("clip", "text") else 12
        self.heads: int = settings.get("num_attention_heads", usual_heads)
        self.activation: str = settings["hidden_act"]
        self.epsilon: float = settings["layer_norm_eps"]
        self.device = best_device()
        self.dtype = fastest_dtype(self.device)
        try:
            files = [safe_open(path, "pt") for path in verified_weights(spec)]
        except SafetensorError as error:
            raise UserError(f"The weights of {spec.name} are damaged: {error}.") from error
        # A classifier keeps its backbone's weights under the family's name.
        self._tensors = {
            key.removeprefix(f"{self.family}."): (file, key)
            for file in files
            for key in file.keys()  # noqa: SIM118 (not a mapping)
        }

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    def __getitem__(self, name: str) -> torch.Tensor:
        """A tensor as it is stored, mapped from its file."""
        if name not in self:
            raise UserError(f"{self._name} cannot be an encoder: its weights have no {name}.")
        file, key = self._tensors[name]
        tensor: torch.Tensor = file.get_tensor(key)
        return tensor

    def place(self, tensor: torch.Tensor) -> torch.Tensor:
        """The tensor on the device and in the precision that the model runs in."""
        return tensor.to(self.device, self.dtype)

    def affine(self, name: str) -> tuple[torch.Tensor, torch.Tensor]:
        """A layer's weight and bias in float32; the bias is zero if it has none."""
        weight = self[f"{name}.weight"].float()
        has_bias = f"{name}.bias" in self
        return weight, self[f"{name}.bias"].float() if has_bias else torch.zeros(len(weight))
