"""The `relstore` program."""

import gc


def run() -> None:
    # Importing Polars, SciPy and DuckDB makes many objects and no garbage; looking for it is a tenth of a small solve.
    gc.set_threshold(500_000)
    from relstore.cli import main

    try:
        main(prog_name="relstore")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
