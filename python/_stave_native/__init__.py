"""Loads Stave's compiled library, and runs the `stave` command that pip installs.

This is apart from the package `stave` so that the command starts without importing NumPy.
"""

import ctypes
import os
import signal
import sys
from importlib.util import find_spec
from pathlib import Path


def load_library() -> ctypes.CDLL:
    path = os.environ.get("STAVE_LIBRARY") or _packaged("libstave.so")
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise ImportError(f"cannot load Stave's library: {error}") from None
    # DuckDB's Python module holds its C library, which Stave loads to read Parquet.
    if (duckdb := find_spec("_duckdb")) and duckdb.origin:
        library.stave_set_duckdb(os.fsencode(duckdb.origin))
    return library


def _packaged(name: str) -> Path:
    return Path(__file__).parents[1] / "stave" / name


def main() -> int:
    """Runs the program inside this process, since DuckDB's module loads only in Python."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        load_library()
        program = ctypes.CDLL(str(_packaged("libstave-program.so")))
    except (ImportError, OSError) as error:
        sys.exit(f"stave: error: {error}")
    words = [os.fsencode(word) for word in sys.argv]
    return int(program.main(len(words), (ctypes.c_char_p * (len(words) + 1))(*words)))
