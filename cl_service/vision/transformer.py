"""The transformer block that every supported model is made of, for inference only."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from cl_service.errors import UserError
from cl_service.vision.checkpoint import Checkpoint


def _swiglu(hidden: Tensor) -> Tensor:
    gate, value = hidden.chunk(2, dim=-1)
    return functional.silu(gate) * value


_ACTIVATIONS: dict[str | None, Callable[[Tensor], Tensor]] = {
    None: lambda hidden: hidden,
    "gelu": torch.ops.aten.gelu_,
    # An approximation of the above to within 0.0005, which on a CPU takes five times as long.
    "gelu_pytorch_tanh": torch.ops.aten.gelu_,
    "quick_gelu": lambda hidden: hidden * torch.sigmoid(1.702 * hidden),
    "swiglu": _swiglu,
}


class Linear:
    """An affine map and the activation that follows it."""

    def __init__(
        self, checkpoint: Checkpoint, weight: Tensor, bias: Tensor, activation: str | None = None
    ) -> None:
        if activation not in _ACTIVATIONS:
            raise UserError(f"Encoders with the activation {activation} are not supported.")
        self._weight, self._bias = checkpoint.place(weight), checkpoint.place(bias)
        self._activation = activation

    def __call__(self, inputs: Tensor) -> Tensor:
        return _ACTIVATIONS[self._activation](functional.linear(inputs, self._weight, self._bias))


class Norm:
    def __init__(self, checkpoint: Checkpoint, name: str) -> None:
        self._weight, self._bias = map(checkpoint.place, checkpoint.affine(name))
        self._epsilon = checkpoint.epsilon

    def __call__(self, inputs: Tensor) -> Tensor:
        shape = self._weight.shape
        return functional.layer_norm(inputs, shape, self._weight, self._bias, self._epsilon)


@dataclass(frozen=True)
class _Names:
    """What a family's checkpoints call the parts of a block."""

    norms: tuple[str, str]
    query_key_value: tuple[str, ...]
    mix: str
    mlp: tuple[str, str]


_CLIP = _Names(
    ("layer_norm1", "layer_norm2"),
    ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "self_attn.out_proj",
    ("mlp.fc1", "mlp.fc2"),
)
_VIT = _Names(
    ("layernorm_before", "layernorm_after"),
    ("attention.attention.query", "attention.attention.key", "attention.attention.value"),
    "attention.output.dense",
    ("intermediate.dense", "output.dense"),
)
_DINO = _Names(("norm1", "norm2"), _VIT.query_key_value, _VIT.mix, _CLIP.mlp)
_NAMES = {"siglip": _CLIP, "clip": _CLIP, "vit": _VIT}


class Block:
    """Pre-norm self-attention and MLP on tokens (n, t, d)."""

    def __init__(self, checkpoint: Checkpoint, prefix: str, names: _Names) -> None:
        def scaled(name: str, scale_name: str) -> Linear:
            # DINOv2's layer scale is folded into the weights before it.
            weight, bias = checkpoint.affine(prefix + name)
            if (key := f"{prefix}{scale_name}.lambda1") in checkpoint:
                weight, bias = weight * checkpoint[key][:, None], bias * checkpoint[key]
            return Linear(checkpoint, weight, bias)

        (expand, contract), activation = names.mlp, checkpoint.activation
        if f"{prefix}mlp.weights_in.weight" in checkpoint:
            expand, contract, activation = "mlp.weights_in", "mlp.weights_out", "swiglu"
        parts = [checkpoint.affine(prefix + name) for name in names.query_key_value]
        weight, bias = map(torch.cat, zip(*parts, strict=True))
        self._heads = checkpoint.heads
        self._attention_norm, self._mlp_norm = (Norm(checkpoint, prefix + n) for n in names.norms)
        self._query_key_value = Linear(checkpoint, weight, bias)
        self._mix = scaled(names.mix, "layer_scale1")
        self._expand = Linear(checkpoint, *checkpoint.affine(prefix + expand), activation)
        self._contract = scaled(contract, "layer_scale2")

    def __call__(self, tokens: Tensor, keep: slice = slice(None), causal: bool = False) -> Tensor:
        """The next state of the tokens in `keep`; the others are only attended to."""
        queries, keys, values = self.project(tokens)
        attended = functional.scaled_dot_product_attention(
            queries[:, :, keep], keys, values, is_causal=causal
        )
        tokens = self._mix(attended.transpose(1, 2).flatten(2)).add_(tokens[:, keep])
        return self._contract(self._expand(self._mlp_norm(tokens))).add_(tokens)

    def project(self, tokens: Tensor) -> Tensor:
        """(3, n, heads, t, d / heads): the queries, the keys and the values."""
        projected = self._query_key_value(self._attention_norm(tokens))
        return torch.unflatten(projected, -1, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)


def read_blocks(checkpoint: Checkpoint, prefix: str) -> list[Block]:
    """The blocks `prefix`.0, `prefix`.1 and so on."""
    names = _NAMES.get(checkpoint.family, _DINO)
    blocks = [Block(checkpoint, f"{prefix}.0.", names)]
    while f"{prefix}.{len(blocks)}.{names.mix}.weight" in checkpoint:
        blocks.append(Block(checkpoint, f"{prefix}.{len(blocks)}.", names))
    return blocks
