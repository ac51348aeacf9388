"""The real photos, labels and embeddings that tests and benchmarks read from `CL_TEST_DATA`."""

import csv
import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("CL_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
ENCODERS = {"dinov2": "facebook/dinov2-small", "siglip2": "google/siglip2-base-patch16-224"}


def require(available, what):
    """Skip a test whose data or program is absent. Under CI nothing may be absent."""
    if available:
        return
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing, and CI must have it")
    pytest.skip(f"{what} is missing")


def data_path(name):
    require((DATA / name).exists(), f"{name} under CL_TEST_DATA")
    return DATA / name


def read_rows(name):
    with data_path(name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
