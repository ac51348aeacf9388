"""An encoder's files: from a local folder, the hub's cache or, the first time, the hub."""

import hashlib
import json
from pathlib import Path
from typing import Any

from cl_service.errors import UserError


def find_file(name: str, revision: str | None, file: str) -> Path | None:
    """A file of the model, or None if it has no such file. What is cached needs no network."""
    if Path(name).is_absolute():
        return path if (path := Path(name, file)).is_file() else None

    import huggingface_hub as hub
    from huggingface_hub import errors

    try:
        if cached := hub.try_to_load_from_cache(name, file, revision=revision):
            # Anything but a path is the cache's record that the model has no such file.
            return Path(cached) if isinstance(cached, str) else None
        return Path(hub.hf_hub_download(name, file, revision=revision))
    except errors.RemoteEntryNotFoundError:
        return None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise UserError(
            f"The encoder {name} is neither a folder nor a readable model on huggingface.co.",
            "Check the name; a gated model needs HF_TOKEN.",
        ) from None
    except Exception as error:  # The errors of its HTTP client come through as they are.
        raise UserError(
            f"Could not download {file} of the encoder {name} ({type(error).__name__}).",
            "Check the name, the network and the disk, or give --encoder a local folder.",
        ) from error


def read_json(name: str, revision: str | None, file: str) -> dict[str, Any]:
    try:
        return dict(json.loads(require_file(name, revision, file).read_bytes()))
    except ValueError as error:
        raise UserError(f"{file} of the encoder {name} is damaged: {error}.") from error


def require_file(name: str, revision: str | None, file: str) -> Path:
    if path := find_file(name, revision, file):
        return path
    raise UserError(
        f"The encoder {name} has no {file}.",
        "It must be saved by transformers, with its preprocessor and with safetensors weights.",
    )


def weight_files(name: str, revision: str | None) -> list[Path]:
    index = "model.safetensors.index.json"
    if not find_file(name, revision, "model.safetensors") and find_file(name, revision, index):
        shards = sorted(set(read_json(name, revision, index)["weight_map"].values()))
        return [require_file(name, revision, shard) for shard in shards]
    return [require_file(name, revision, "model.safetensors")]


def current_revision(name: str) -> str:
    """The commit of a hub model, or a hash of a local one's weights."""
    if not Path(name).is_absolute():
        return require_file(name, None, "config.json").parent.name
    combined = hashlib.sha256()
    for path in weight_files(name, None):
        with path.open("rb") as file:
            combined.update(hashlib.file_digest(file, "sha256").digest())
    return combined.hexdigest()[:40]
