"""The `conceptlearner` command with faults, which a test turns on by files in a folder.

Run as `python -m tests.jobs.faulty FOLDER ARGUMENTS...`. A picture is known by the name at the end
of its file. `hold-NAME` stops whoever opens it, and `poison-NAME` kills them. With `small-card`,
the model runs out of memory on more than two pictures.
"""

import os
import signal
import sys
import time
from pathlib import Path

MARK = b"\0picture:"


def inject(folder):
    import torch
    from PIL import Image

    from cl_service.vision.image_tower import ImageTower

    open_picture, embed = Image.open, ImageTower.__call__

    def record(log, value):
        with (folder / log).open("a") as file:
            file.write(f"{value} {os.getpid()}\n")

    def faulty_open(file, *arguments, **options):
        _, marked, name = getattr(file, "getvalue", bytes)().rpartition(MARK)
        if marked:
            record("opened", name.decode())
            while (folder / f"hold-{name.decode()}").exists():
                time.sleep(0.02)
            if (folder / f"poison-{name.decode()}").exists():
                os.kill(os.getpid(), signal.SIGKILL)
        return open_picture(file, *arguments, **options)

    def faulty_embed(tower, pixels):
        record("batches", len(pixels))
        if len(pixels) > 2 and (folder / "small-card").exists():
            raise torch.OutOfMemoryError
        return embed(tower, pixels)

    Image.open, ImageTower.__call__ = faulty_open, faulty_embed


if __name__ == "__main__":
    from cl_cli.main import main

    # A test run that was started in the background has inherited a deaf ear for Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    inject(Path(sys.argv.pop(1)))
    main()
