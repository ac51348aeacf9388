"""Region proposals by OpenCV's selective search (Uijlings et al.), as in the paper."""

import numpy as np
from PIL import Image

from cl_service.arrays import Floats
from cl_service.errors import UserError

PROPOSALS = 200
_LONGER_SIDE = 500
_MIN_AREA = 0.01


def propose(image: Image.Image) -> Floats:
    """Up to `PROPOSALS` boxes (n, 4) as x1, y1, x2, y2 from 0 to 1."""
    try:
        from cv2 import ximgproc
    except ImportError:
        raise UserError(
            "The paper's route needs OpenCV.", "Run `pip install opencv-contrib-python-headless`."
        ) from None
    image = image.copy()
    image.thumbnail((_LONGER_SIDE, _LONGER_SIDE))
    search = ximgproc.segmentation.createSelectiveSearchSegmentation()
    search.setBaseImage(np.ascontiguousarray(np.asarray(image)[..., ::-1]))
    search.switchToSelectiveSearchFast()
    found = np.unique(search.process(), axis=0) / np.tile(image.size, 2)
    areas = found[:, 2:].prod(axis=1)
    # OpenCV's own order is random. An even spread of sizes repeats, and misses fewer objects.
    by_size = np.argsort(areas, kind="stable")[np.count_nonzero(areas < _MIN_AREA) :]
    chosen = found[by_size[np.unique(np.linspace(0, len(by_size) - 1, PROPOSALS).astype(int))]]
    return np.hstack([chosen[:, :2], chosen[:, :2] + chosen[:, 2:]]).clip(0, 1)
