"""The text side of SigLIP and CLIP."""

from collections.abc import Sequence

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from cl_service.vision.checkpoint import Checkpoint
from cl_service.vision.encoder_spec import EncoderSpec
from cl_service.vision.model_files import read_json, require_file
from cl_service.vision.transformer import Linear, Norm, read_blocks


class TextTower:
    def __init__(self, spec: EncoderSpec) -> None:
        checkpoint = Checkpoint(spec, "text")
        self._place = checkpoint.place
        self._causal = checkpoint.family == "clip"
        # The vocabulary is half of SigLIP2's weights. Left in its file, only used rows are read.
        self._vocabulary = checkpoint["text_model.embeddings.token_embedding.weight"]
        self._positions = checkpoint["text_model.embeddings.position_embedding.weight"]
        self._blocks = read_blocks(checkpoint, "text_model.encoder.layers")
        self._norm = Norm(checkpoint, "text_model.final_layer_norm")
        head = "text_projection" if self._causal else "text_model.head"
        self._project = Linear(checkpoint, *checkpoint.affine(head))

        vocabulary_file = require_file(spec.name, spec.revision, "tokenizer.json")
        self._tokenizer = Tokenizer.from_file(str(vocabulary_file))
        padding = read_json(spec.name, spec.revision, "tokenizer_config.json")["pad_token"]
        self._tokenizer.enable_truncation(len(self._positions))
        # SigLIP attends to its padding and was trained with all of it; CLIP never looks ahead.
        self._tokenizer.enable_padding(
            pad_id=self._tokenizer.token_to_id(
                padding["content"] if isinstance(padding, dict) else padding
            ),
            length=None if self._causal else len(self._positions),
        )

    def __call__(self, texts: Sequence[str]) -> Tensor:
        """Unit embeddings (n, d). A text too long for the model is cut."""
        encodings = self._tokenizer.encode_batch([text.lower() for text in texts])
        ids = torch.tensor([encoding.ids for encoding in encodings])
        tokens = self._place(self._vocabulary[ids] + self._positions[: ids.shape[1]])
        for block in self._blocks[:-1]:
            tokens = block(tokens, causal=self._causal)
        if self._causal:
            ends = [sum(encoding.attention_mask) - 1 for encoding in encodings]
            pooled = self._blocks[-1](tokens, causal=True)[range(len(texts)), ends]
        else:
            pooled = self._blocks[-1](tokens, keep=slice(-1, None))[:, 0]
        return functional.normalize(self._project(self._norm(pooled)).float(), dim=-1)
