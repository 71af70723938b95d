"""`python -I __main__.py MODULE [ARGUMENT...]` calls `main` of a module in this folder."""

import importlib
import os
import sys

if __name__ == "__main__":
    # First, so that a task imports the instance's `lakana` and not the locked one.
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    module, arguments = sys.argv[1], sys.argv[2:]
    del sys.argv[1:]
    importlib.import_module(f"lakana_worker.{module}").main(*arguments)
