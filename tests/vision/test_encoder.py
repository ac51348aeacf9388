"""The encoders, against transformers' implementation of the same models."""

import json
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from cl_service.errors import UserError
from cl_service.vision.decoding import Picture, decode
from cl_service.vision.detection import find_by_patches
from cl_service.vision.encoder import Encoder, load_encoder
from cl_service.vision.encoder_spec import DEFAULT_ENCODER, EncoderSpec, describe
from tests.data import ENCODERS, data_path, read_rows

PICTURES = [
    Image.fromarray(pixels).resize((90, 70))
    for pixels in np.random.default_rng(0).integers(0, 256, (2, 5, 5, 3), np.uint8)
]
# Exact in float32; this leaves room for processors that compute in half precision.
SAME = 0.999

TINY = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 3}
SIGHT = TINY | {"image_size": 48, "patch_size": 8}
WIDE = {"intermediate_size": 40}
TEXT = TINY | WIDE | {"vocab_size": 5, "max_position_embeddings": 6, "eos_token_id": 4}
TWO_SIDES = {"vision_config": SIGHT | WIDE, "text_config": TEXT | {"bos_token_id": 0}}
ARCHITECTURES = {
    "siglip": ("SiglipModel", TWO_SIDES),
    "clip": ("CLIPModel", TWO_SIDES | {"projection_dim": 16}),
    "swiglu": ("Dinov2Model", SIGHT | {"image_size": 80, "use_swiglu_ffn": True}),
    "registers": ("Dinov2WithRegistersModel", SIGHT | {"image_size": 80}),
    "classifier": ("ViTForImageClassification", SIGHT | WIDE | {"qkv_bias": False}),
    "resnet": ("ResNetForImageClassification", {"hidden_sizes": [8, 16], "depths": [1, 1]}),
}


def save_tiny(folder, architecture, seed=0, **saving):
    name, settings = ARCHITECTURES[architecture]
    kind = getattr(transformers, name)
    torch.manual_seed(seed)
    model = kind(kind.config_class(**settings)).eval()
    for parameter in model.parameters():  # Fresh biases are 0 and scales 1, which hides mistakes.
        parameter.data += 0.2 * torch.randn_like(parameter)
    model.save_pretrained(folder, **saving)
    preprocessing = {"size": 48, "image_mean": [0.4, 0.5, 0.6], "image_std": [0.3, 0.2, 0.1]}
    (folder / "preprocessor_config.json").write_text(json.dumps(preprocessing))
    words = Tokenizer(models.WordLevel({"<pad>": 0, "a": 1, "red": 2, "hat": 3, "</s>": 4}))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 4)])
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>")
    tokenizer.save_pretrained(folder)
    return model, tokenizer


def pixel_values(spec):
    pixels = np.stack([picture.resize((spec.side,) * 2, spec.resample) for picture in PICTURES])
    return torch.tensor((pixels / 255 - spec.mean) / spec.std).permute(0, 3, 1, 2).float()


def assert_same(ours, reference):
    assert ours.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(ours, axis=1), 1, atol=1e-5)
    assert torch.cosine_similarity(torch.tensor(ours), reference).min() > SAME


@pytest.mark.parametrize("architecture", ["siglip", "clip", "swiglu", "registers", "classifier"])
@torch.inference_mode()
def test_a_local_model_of_each_family(tmp_path, architecture):
    model, tokenizer = save_tiny(tmp_path, architecture, max_shard_size="30KB")
    encoder = load_encoder(describe(str(tmp_path)))
    pixels = pixel_values(encoder.spec)
    if encoder.spec.has_text:
        expected = model.get_image_features(pixels).pooler_output
        texts = ["hat", "a red hat", "red " * 20]
        ids = tokenizer(texts, padding="max_length", max_length=6, truncation=True).input_ids
        assert_same(
            encoder.embed_texts(texts), model.get_text_features(torch.tensor(ids)).pooler_output
        )
    else:
        expected = model.base_model(pixels).last_hidden_state[:, 0]
        with pytest.raises(UserError, match="no text side"):
            encoder.embed_texts(["hat"])
    assert_same(encoder.embed_pictures(PICTURES), expected)
    [boxes] = find_by_patches(encoder, Picture(PICTURES[0], 90, 70), lambda rows: rows[:, :1])
    assert 0 <= boxes[0].x1 < boxes[0].x2 <= 90


@torch.inference_mode()
def test_another_backbone_is_run_by_transformers(tmp_path):
    model, _ = save_tiny(tmp_path, "resnet")
    encoder = load_encoder(describe(str(tmp_path)))
    expected = model.base_model(pixel_values(encoder.spec)).pooler_output.flatten(1)
    assert_same(encoder.embed_pictures(PICTURES), expected)
    with pytest.raises(UserError, match="--route paper"):
        find_by_patches(encoder, Picture(PICTURES[0], 90, 70), lambda rows: rows[:, :1])


@torch.inference_mode()
def test_the_default_encoder_agrees_with_the_reference():
    encoder = Encoder(describe(DEFAULT_ENCODER))
    model = transformers.AutoModel.from_pretrained(DEFAULT_ENCODER)
    processor = transformers.AutoProcessor.from_pretrained(DEFAULT_ENCODER)
    texts = ["A photo of a Red Café.", "very long " * 100]
    expected = model(
        **processor(
            text=[text.lower() for text in texts],
            images=PICTURES[:1],
            padding="max_length",
            max_length=64,
            truncation=True,
            return_tensors="pt",
        )
    )
    assert_same(encoder.embed_texts(texts), expected.text_embeds)
    assert "image_tower" not in vars(encoder)
    assert_same(encoder.embed_pictures(PICTURES[:1]), expected.image_embeds)


def test_embeddings_mix_with_ready_ones():
    paths = [data_path(f"coco/{row['image']}") for row in read_rows("coco/test.csv")[:4]]
    encoder = load_encoder(describe(ENCODERS["dinov2"]))
    ours = encoder.embed_pictures([decode(path.read_bytes()).image for path in paths])
    ready = np.load(data_path("coco/test.dinov2.npy"))[:4]  # Made from larger originals.
    assert (ours * ready).sum(axis=1).mean() > 0.98


def test_a_spec_survives_json():
    spec = describe(ENCODERS["dinov2"])
    assert (spec.dimensions, spec.side, spec.has_text, len(spec.revision)) == (384, 224, False, 40)
    assert {EncoderSpec(**json.loads(json.dumps(asdict(spec))))} == {spec}


OFFLINE = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit(f"Used the network: {arguments}")
sys.addaudithook(refuse)
from cl_service.vision.encoder_spec import describe
spec = describe(sys.argv[1])
print("torch" in sys.modules)
from PIL import Image
from cl_service.vision.encoder import load_encoder
print(load_encoder(spec).embed_pictures([Image.new("RGB", (9, 9))]).shape)
"""


def test_a_downloaded_encoder_needs_no_network_and_says_nothing():
    load_encoder(describe(ENCODERS["dinov2"])).embed_pictures([])
    command = [sys.executable, "-c", OFFLINE, ENCODERS["dinov2"]]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("False\n(1, 384)\n", "")


def test_unusable_models_are_explained(tmp_path):
    for name, reason in {
        str(tmp_path / "absent"): "no folder",
        str(tmp_path): "no config.json",
        "not a/valid/name": "neither a folder nor",
    }.items():
        with pytest.raises(UserError, match=reason):
            describe(name)
    save_tiny(tmp_path, "classifier")
    spec = describe(str(tmp_path))
    save_tiny(tmp_path, "classifier", seed=1)
    with pytest.raises(UserError, match="not those that embedded"):
        Encoder(spec).embed_pictures(PICTURES)
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(UserError, match="safetensors"):
        describe(str(tmp_path))
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(UserError, match="type bert"):
        describe(str(tmp_path))


@pytest.mark.parametrize("room", [0, 1])
def test_the_batch_shrinks_when_memory_runs_out(tmp_path, room):
    save_tiny(tmp_path, "swiglu")
    encoder = Encoder(describe(str(tmp_path)))
    expected, tower = encoder.embed_pictures(PICTURES * 3), encoder.image_tower

    def cramped(pixels):
        if len(pixels) > room:
            raise torch.OutOfMemoryError
        return tower(pixels)

    encoder.image_tower = cramped
    if room:
        assert_same(encoder.embed_pictures(PICTURES * 3), torch.tensor(expected))
        assert encoder.batch_size == room
    else:
        with pytest.raises(UserError, match="too little free memory"):
            encoder.embed_pictures(PICTURES)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_vectors_mix_with_full_ones(tmp_path, monkeypatch, dtype):
    save_tiny(tmp_path, "siglip")
    full, half = (Encoder(describe(str(tmp_path))) for _ in range(2))
    expected = np.vstack([full.embed_pictures(PICTURES), full.embed_texts(["hat"])])
    monkeypatch.setattr("cl_service.vision.checkpoint.fastest_dtype", lambda device: dtype)
    found = np.vstack([half.embed_pictures(PICTURES), half.embed_texts(["hat"])])
    assert (found * expected).sum(axis=1).min() > 0.99


@pytest.mark.skipif(not torch.accelerator.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("name", ENCODERS.values())
def test_gpu_vectors_mix_with_cpu_ones(monkeypatch, name):
    on_gpu = Encoder(describe(name)).embed_pictures(PICTURES)
    monkeypatch.setenv("CL_DEVICE", "cpu")
    assert (on_gpu * Encoder(describe(name)).embed_pictures(PICTURES)).sum(axis=1).min() > 0.99
