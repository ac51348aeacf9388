"""How many cores this process should keep busy."""

import os

import joblib
from threadpoolctl import threadpool_limits

from cl_service.errors import UserError

_POOL_SIZES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")


def usable_cores(physical: bool = False) -> int:
    """`CL_THREADS`, else what the machine, the affinity mask and the container allow."""
    given = os.environ.get("CL_THREADS")
    if not given:
        return int(joblib.cpu_count(only_physical_cores=physical))
    if not given.isdecimal() or not int(given):
        raise UserError("CL_THREADS must be a whole number, 1 or more.")
    return int(given)


def share_cores(processes: int, threads: int | None) -> None:
    """Hold this process's forks to `threads` each, by default an equal share of the cores."""
    share = str(threads or max(usable_cores(physical=True) // processes, 1))
    asked = os.environ.get("OMP_NUM_THREADS", "")
    arithmetic = asked if asked.isdecimal() and not threads else share
    os.environ.update(dict.fromkeys(_POOL_SIZES, arithmetic), CL_THREADS=share)
    threadpool_limits(int(arithmetic))  # NumPy has read its variable already.
