"""Runs icepin beside its peers. `make bench` calls `python -m bench`."""

import os

THREADS = 2

# These peers size their thread pools when they are imported.
for variable in ("POLARS_MAX_THREADS", "LANCE_CPU_THREADS", "OMP_NUM_THREADS"):
    os.environ[variable] = str(THREADS)
