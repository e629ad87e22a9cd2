"""The `relstore` program."""

import gc
import os


def run() -> None:
    # Importing Polars, SciPy and DuckDB makes many objects and no garbage; looking for it is a tenth of a small solve.
    gc.set_threshold(500_000)
    from relstore._util.threads import cores
    from relstore.cli import main

    # Polars does not heed OMP_NUM_THREADS, and BLAS does not see a CPU quota. Each looks once, as it loads.
    for variable in ("POLARS_MAX_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, str(cores()))

    try:
        main(prog_name="relstore")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
