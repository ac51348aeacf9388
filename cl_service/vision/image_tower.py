"""The image side of an encoder: pixels to tokens, and tokens to an embedding."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from cl_service.vision.checkpoint import Checkpoint
from cl_service.vision.encoder_spec import EncoderSpec
from cl_service.vision.transformer import Block, Linear, Norm, read_blocks


class Patches(NamedTuple):
    """What each of a picture's p patches holds, row by row."""

    embeddings: Tensor
    """(p, d) unit vectors in the space of whole pictures'."""
    attention: Tensor
    """(p,) the pooling's logits, averaged over its heads. They are higher on objects."""
    states: Tensor
    """(2, p, width of the model) states at the layer read, and a sixth of the depth earlier."""


class ImageTower:
    """A vision transformer whose embedding is what one query gathers from the patches."""

    def __init__(self, spec: EncoderSpec) -> None:
        checkpoint = Checkpoint(spec, "vision")
        self._stem = _Stem(checkpoint, spec)
        self.patch_side = self._stem.patch_side
        prefix = "vision_model.encoder.layers" if spec.has_text else "encoder.layer"
        self._blocks = read_blocks(checkpoint, prefix)
        self._pool: _ProbePooling | _ClassTokenPooling
        if checkpoint.family == "siglip":
            self._pool = _ProbePooling(checkpoint)
        else:
            self._pool = _ClassTokenPooling(checkpoint, self._blocks.pop())

    def __call__(self, pixels: Tensor) -> Tensor:
        """Unit embeddings (n, d) of uint8 pixels (n, height, width, 3)."""
        tokens = self._stem(pixels)
        for block in self._blocks:
            tokens = block(tokens)
        return functional.normalize(self._pool(tokens).float(), dim=-1)

    def patches(self, pixels: Tensor) -> Patches:
        """The patches of one picture (1, height, width, 3)."""
        count = (pixels.shape[1] // self.patch_side) * (pixels.shape[2] // self.patch_side)
        depth = round(self._pool.patch_depth * len(self._blocks))
        states = [self._stem(pixels)]
        for block in self._blocks[:depth]:
            states.append(block(states[-1]))
        return Patches(
            functional.normalize(self._pool.each(states[-1])[0, -count:].float(), dim=-1),
            self._pool.logits(states[-1])[0, :, -count:].float().mean(0),
            torch.cat([states[-1], states[depth - round(depth / 6)]])[:, -count:].float(),
        )


class _Stem:
    """Pixels to the first tokens: the class and register tokens, if any, then the patches."""

    def __init__(self, checkpoint: Checkpoint, spec: EncoderSpec) -> None:
        self._place = checkpoint.place
        self._norm: Callable[[Tensor], Tensor] = lambda tokens: tokens
        self._antialias = checkpoint.family == "dinov2_with_registers"
        if spec.has_text:
            weight, bias = checkpoint.affine("vision_model.embeddings.patch_embedding")
            positions = checkpoint["vision_model.embeddings.position_embedding.weight"]
        else:
            weight, bias = checkpoint.affine("embeddings.patch_embeddings.projection")
            positions = checkpoint["embeddings.position_embeddings"][0]
        if checkpoint.family == "siglip":
            leading = positions[:0]
        elif checkpoint.family == "clip":
            leading = checkpoint["vision_model.embeddings.class_embedding"] + positions[:1]
            self._norm = Norm(checkpoint, "vision_model.pre_layrnorm")
        else:
            leading = checkpoint["embeddings.cls_token"][0] + positions[:1]
        self._positions = positions[len(leading) :].float()
        if "embeddings.register_tokens" in checkpoint:
            leading = torch.cat([leading, checkpoint["embeddings.register_tokens"][0]])
        self._leading = checkpoint.place(leading)
        self._positions_by_grid: dict[tuple[int, int], Tensor] = {}
        self._mean = checkpoint.place(255 * torch.tensor(spec.mean))
        self._std = checkpoint.place(255 * torch.tensor(spec.std))
        self._embed = Linear(checkpoint, weight.permute(0, 2, 3, 1).flatten(1), bias)
        self.patch_side: int = weight.shape[-1]

    def __call__(self, pixels: Tensor) -> Tensor:
        side = self.patch_side
        patches = pixels.unfold(1, side, side).unfold(2, side, side).permute(0, 1, 2, 4, 5, 3)
        count, rows, columns = patches.shape[:3]
        patches = ((patches - self._mean) / self._std).reshape(count, rows * columns, -1)
        tokens = self._embed(patches) + self._positions_for(rows, columns)
        return self._norm(torch.cat([self._leading.expand(count, -1, -1), tokens], dim=1))

    def _positions_for(self, rows: int, columns: int) -> Tensor:
        if (rows, columns) not in self._positions_by_grid:
            trained = self._positions.T.unflatten(1, (math.isqrt(len(self._positions)), -1))
            resized = functional.interpolate(
                trained[None], (rows, columns), mode="bicubic", antialias=self._antialias
            )
            self._positions_by_grid[rows, columns] = self._place(resized[0].flatten(1).T)
        return self._positions_by_grid[rows, columns]


class _ProbePooling:
    """SigLIP's head: a learnt query attends to the patches."""

    # The share of the blocks after which patches are read. The last blocks copy what the whole
    # picture shows into its background, and the head can read the patches without them.
    patch_depth = 5 / 6

    def __init__(self, checkpoint: Checkpoint) -> None:
        head = "vision_model.head"
        query, key, value = checkpoint[f"{head}.attention.in_proj_weight"].float().chunk(3)
        query_bias, _, value_bias = checkpoint[f"{head}.attention.in_proj_bias"].float().chunk(3)
        by_head = (checkpoint.heads, -1)
        probe = (query @ checkpoint[f"{head}.probe"].float().flatten() + query_bias).view(by_head)
        # The query is constant, so no keys are needed: each head's logit is linear in the token.
        logits = torch.einsum("hc,hcd->hd", probe, key.unflatten(0, by_head))
        self._logits = checkpoint.place(logits / math.sqrt(probe.shape[1]))
        self._value = checkpoint.place(value.unflatten(0, by_head))
        mix, mix_bias = checkpoint.affine(f"{head}.attention.out_proj")
        self._mix = Linear(checkpoint, mix, mix_bias + mix @ value_bias)
        self._token_norm = Norm(checkpoint, "vision_model.post_layernorm")
        self._mlp_norm = Norm(checkpoint, f"{head}.layernorm")
        expand = checkpoint.affine(f"{head}.mlp.fc1")
        self._expand = Linear(checkpoint, *expand, checkpoint.activation)
        self._contract = Linear(checkpoint, *checkpoint.affine(f"{head}.mlp.fc2"))

    def __call__(self, tokens: Tensor) -> Tensor:
        tokens = self._token_norm(tokens)
        gathered = (self._logits @ tokens.mT).softmax(dim=-1) @ tokens
        return self._finish(torch.einsum("nhd,hcd->nhc", gathered, self._value).flatten(1))

    def each(self, tokens: Tensor) -> Tensor:
        """For each token, the embedding that would result if the query attended to it alone."""
        return self._finish(self._token_norm(tokens) @ self._value.flatten(0, 1).T)

    def logits(self, tokens: Tensor) -> Tensor:
        """(n, heads, t) of the query's attention."""
        return self._logits @ self._token_norm(tokens).mT

    def _finish(self, values: Tensor) -> Tensor:
        pooled = self._mix(values)
        return pooled + self._contract(self._expand(self._mlp_norm(pooled)))


class _ClassTokenPooling:
    """The last block, run for the class token alone, and what follows it."""

    patch_depth = 1

    def __init__(self, checkpoint: Checkpoint, block: Block) -> None:
        self._block = block
        self._trained_on_patches = checkpoint.family.startswith("dinov2")
        self._project: Callable[[Tensor], Tensor] = lambda pooled: pooled
        if checkpoint.family == "clip":
            self._norm = Norm(checkpoint, "vision_model.post_layernorm")
            self._project = Linear(checkpoint, *checkpoint.affine("visual_projection"))
        else:
            self._norm = Norm(checkpoint, "layernorm")

    def __call__(self, tokens: Tensor) -> Tensor:
        return self._project(self._norm(self._block(tokens, keep=slice(1))[:, 0]))

    def each(self, tokens: Tensor) -> Tensor:
        """Each token of one picture (1, t, d), taken through the class token's last steps."""
        # DINOv2 is trained on its patches too. In the others, only the class token's output is,
        # and a patch keeps its own meaning only if it attends to nothing else (as in MaskCLIP).
        if self._trained_on_patches:
            final = self._block(tokens)
        else:
            final = self._block(tokens.transpose(0, 1)).transpose(0, 1)
        return self._project(self._norm(final))

    def logits(self, tokens: Tensor) -> Tensor:
        """(n, heads, t) of the class token's attention, up to a constant factor."""
        queries, keys, _ = self._block.project(tokens)
        return torch.einsum("nhc,nhtc->nht", queries[:, :, 0], keys)
