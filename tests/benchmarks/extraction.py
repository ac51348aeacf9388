"""Extraction beside the usual transformers loop, with the same model on the same files."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image
from torch.utils.data import DataLoader

from cl_service.device import best_device
from cl_service.vision.encoder import load_encoder
from cl_service.vision.encoder_spec import describe
from cl_service.vision.extraction import extract
from tests.benchmarks.report import print_table
from tests.data import ENCODERS, data_path, read_rows

TWELVE_MEGAPIXELS = (4000, 3000)
SENSOR_NOISE = 3


def web_files(count):
    return [str(data_path(f"coco/{row['image']}")) for row in read_rows("coco/test.csv")[:count]]


def camera_files(folder, count):
    """Web photos enlarged, with grain so that they take a camera's 3 MB and as long to decode."""
    shape = (*TWELVE_MEGAPIXELS[::-1], 1)
    grain = np.random.default_rng(0).normal(0, SENSOR_NOISE, shape).round().astype(np.int16)
    paths = [str(Path(folder, f"{number}.jpg")) for number in range(count)]
    for source, path in zip(web_files(count), paths, strict=True):
        large = Image.open(source).convert("RGB").resize(TWELVE_MEGAPIXELS)
        pixels = (np.asarray(large) + grain).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(path, quality=92)
    return paths


class UsualLoop:
    """Pillow, the model's processor and batches of 32; on a GPU, half precision and workers."""

    def __init__(self, spec):
        self.device = best_device()
        self.on_gpu = self.device.type != "cpu"
        dtype = torch.float16 if self.on_gpu else torch.float32
        model = transformers.AutoModel.from_pretrained(spec.name, dtype=dtype)
        self.model = getattr(model, "vision_model", model).to(self.device)
        # DINOv2's processor would cut off the edges; here both sides embed the whole picture.
        self.processor = transformers.AutoProcessor.from_pretrained(spec.name)
        self.processor = getattr(self.processor, "image_processor", self.processor)
        self.framing = {"size": {"height": spec.side, "width": spec.side}, "do_center_crop": False}

    def prepare(self, paths):
        pictures = [Image.open(path).convert("RGB") for path in paths]
        return self.processor(pictures, return_tensors="pt", **self.framing).pixel_values

    @torch.inference_mode()
    def __call__(self, paths):
        workers = os.cpu_count() if self.on_gpu else 0
        batches = DataLoader(
            paths, 32, collate_fn=self.prepare, num_workers=workers, pin_memory=self.on_gpu
        )
        pooled = [self.model(x.to(self.device, self.model.dtype)).pooler_output for x in batches]
        return torch.nn.functional.normalize(torch.cat(pooled).float()).cpu().numpy()


def ours(encoder, paths):
    batches = extract(encoder, paths, known=lambda digests: ())
    return np.stack([result.embedding for batch in batches for result in batch])


def measure(embed, paths):
    """The embeddings, and images a second by the clock and by CPU time."""
    embed(paths[:1])
    clock, cpu = time.perf_counter(), time.process_time()
    embeddings = embed(paths)
    seconds = time.perf_counter() - clock, time.process_time() - cpu
    return embeddings, *(len(paths) / spent for spent in seconds)


def compare(name, file_sets):
    spec = describe(ENCODERS[name])
    encoder, usual = load_encoder(spec), UsualLoop(spec)
    for title, paths in file_sets.items():
        expected, usual_rate, usual_cpu_rate = measure(usual, paths)
        embeddings, rate, cpu_rate = measure(lambda paths: ours(encoder, paths), paths)
        cosine = f"{(embeddings * expected).sum(axis=1).mean():.4f}"
        yield name, title, usual_rate, rate, rate / usual_rate, cpu_rate / usual_cpu_rate, cosine


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=64, help="of each size, at most 950")
    parser.add_argument("--encoder", choices=ENCODERS, action="append")
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as folder:
        file_sets = {
            "web size": web_files(options.images),
            "12 megapixels": camera_files(folder, options.images),
        }
        print_table(
            f"Extraction on {best_device()}, {torch.get_num_threads()} threads, images a second",
            ["Encoder", "JPEGs", "Usual loop", "Ours", "Ratio", "By CPU time", "Mean cosine"],
            [row for name in options.encoder or ENCODERS for row in compare(name, file_sets)],
        )


if __name__ == "__main__":
    main()
