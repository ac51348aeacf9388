"""What identifies an encoder. It is stored with a collection, and known without loading torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cl_service.errors import UserError
from cl_service.vision.model_files import current_revision, find_file, read_json

DEFAULT_ENCODER = "google/siglip2-base-patch16-224"

# The `model_type`s that our own towers run. Fixed-size SigLIP2 models are of the type `siglip`.
_FAMILIES = ("siglip", "clip", "dinov2", "dinov2_with_registers", "vit")

# The hub's name for the resampling filters is Pillow's number.
_BILINEAR = 2


@dataclass(frozen=True)
class EncoderSpec:
    """A model, and how it is fed: the whole picture resized to `side` × `side`, then normalised."""

    name: str
    revision: str
    dimensions: int
    has_text: bool
    has_patches: bool = True
    """Whether it is of a family whose patches can be read. transformers runs any other."""
    side: int = 224
    resample: int = _BILINEAR
    mean: tuple[float, ...] = (0.5, 0.5, 0.5)
    std: tuple[float, ...] = (0.5, 0.5, 0.5)

    def __post_init__(self) -> None:
        # JSON gives lists, and a spec must stay hashable and equal to its original.
        object.__setattr__(self, "mean", tuple(self.mean))
        object.__setattr__(self, "std", tuple(self.std))

    @property
    def decoding_side(self) -> int:
        """How far a picture may be reduced while it is decoded.

        JPEG's own reduction is coarse. Used all the way to `side`, it takes the cosine with a full
        decoding down to 0.98; with this margin it stays above 0.995.
        """
        return self.side * 3 // 2


def describe(name: str) -> EncoderSpec:
    """The spec of a model on the hub or in a local folder. No weights are downloaded."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        name = str(folder.resolve())
    elif folder.is_absolute():
        raise UserError(
            f"There is no folder {name}.", "Give a model's folder or its name on the hub."
        )
    config = read_json(name, None, "config.json")
    family = config.get("model_type", "unknown")
    vision = config.get("vision_config", config)
    if family in _FAMILIES:
        width = vision.get("hidden_size", 768)
    elif "num_channels" in config:
        width = config.get("hidden_size") or config.get("hidden_sizes", [None])[-1]
    else:
        width = None
    if not width:
        raise UserError(
            f"{name} is a model of the type {family}, which cannot be an encoder.",
            f"Choose a SigLIP, fixed-size SigLIP2 or CLIP model, such as {DEFAULT_ENCODER}, "
            "or an image backbone.",
        )
    processor = _image_processor(name)
    return EncoderSpec(
        name=name,
        revision=current_revision(name),
        dimensions=config.get("projection_dim", 512) if family == "clip" else width,
        has_patches=family in _FAMILIES,
        has_text=family in ("siglip", "clip"),
        side=_input_side(processor),
        resample=processor.get("resample", _BILINEAR),
        mean=processor.get("image_mean", EncoderSpec.mean),
        std=processor.get("image_std", EncoderSpec.std),
    )


def _image_processor(name: str) -> dict[str, Any]:
    # transformers 5 saves a model with a text side in the second layout.
    file = "preprocessor_config.json"
    if not find_file(name, None, file) and find_file(name, None, "processor_config.json"):
        return dict(read_json(name, None, "processor_config.json").get("image_processor", {}))
    return read_json(name, None, file)


def _input_side(processor: dict[str, Any]) -> int:
    size = processor.get("crop_size") if processor.get("do_center_crop") else processor.get("size")
    return int(max(size.values()) if isinstance(size, dict) else size or EncoderSpec.side)
