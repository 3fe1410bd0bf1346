"""Checks that each folder of src/ includes only the layers beneath it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

BENEATH = {
    "base": set(),
    "comm": {"base"},
    "data": {"base", "comm"},
    "model": {"base", "comm", "data"},
    "tree": {"base", "comm", "data", "model"},
    "predict": {"base", "comm", "data", "model"},
    "boost": {"base", "comm", "data", "model", "tree", "predict"},
    "api": {"base", "comm", "data", "model", "tree", "predict", "boost"},
    "cli": set(),  # the program is built on stave.h alone
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
TRANSPORT = re.compile(r"(.*/)?(mpi|mpi-ext|nccl)\.h")
SUFFIXES = {".c", ".h", ".cpp", ".cu", ".cuh"}


def objection(layer: str, header: str) -> str | None:
    """Why a file in this layer may not include the header, if it may not."""
    folder = header.split("/")[0]
    if ".." in header.split("/"):
        return "name a header by its path from src/"
    if TRANSPORT.fullmatch(header) and layer != "comm":
        return "only src/comm includes MPI or NCCL"
    if folder in BENEATH and folder != layer and folder not in BENEATH[layer]:
        return f"src/{layer} may not include src/{folder}"
    return None


def faults(source: Path) -> Iterator[str]:
    for path in sorted(source.rglob("*")):
        if path.suffix not in SUFFIXES:
            continue
        layer = path.relative_to(source).parts[0]
        if layer not in BENEATH:
            yield f"{path}: not in a known layer"
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if (include := INCLUDE.match(line)) and (reason := objection(layer, include[1])):
                yield f"{path}:{number}: {include[1]}: {reason}"


def main() -> int:
    source = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "src"
    found = list(faults(source))
    print("\n".join(found) or "Every include keeps to the layers.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
