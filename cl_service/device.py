"""Where torch computes."""

import os

import torch


def best_device() -> torch.device:
    """The device named by `CL_DEVICE`, else CUDA or MPS when present, else the CPU."""
    if name := os.environ.get("CL_DEVICE"):
        return torch.device(name)
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
