"""Run the script given as the argument in a real Jupyter kernel, and fail if it does."""

import sys
from importlib.util import find_spec
from pathlib import Path

from jupyter_client import KernelManager

assert find_spec("ipywidgets") is None, "DuckDB behaves otherwise where it can draw its progress bar"
kernel = KernelManager(transport="ipc")
kernel.start_kernel()
try:
    client = kernel.client()
    client.start_channels()
    client.wait_for_ready(timeout=120)
    reply = client.execute_interactive(Path(sys.argv[1]).read_text(encoding="utf-8"), timeout=300)
finally:
    kernel.shutdown_kernel(now=True)
sys.exit(reply["content"]["status"] != "ok")
