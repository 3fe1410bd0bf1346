"""Checks the rules that keep src/ easy to find one's way in. docs/architecture.md explains them."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# A layer may include those before it.
LAYERS = [
    *("base", "options", "comm", "data/table", "data/read", "data/bin", "model"),
    *("metric", "objective", "tree", "predict", "boost", "plan", "federated", "api", "cli"),
]
MOST_FILES, MOST_FIELDS = 25, 30
LARGE_STRUCTS = {"stave_options"}  # it has a field for each option

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
TRANSPORT = re.compile(r"(.*/)?(mpi|mpi-ext|nccl)\.h")
# AGREE_UNLESS_FEDERATED is allowed: it is a column of the option table.
PARTY_WORDS = re.compile(
    r"(?<![a-z])part(y|ies)(?![a-z])|(?<!unless_)federat|label.holder", re.IGNORECASE
)
# Below src/federated, only these may name parties: the option table, the transport, which reads the
# option federated, and the model, whose file format has a "party" key.
KNOW_OF_PARTIES = {"options", "comm", "model", "federated", "api", "cli"}
STRUCT = re.compile(r"\bstruct\s+(?:__attribute__\(\(.*?\)\)\s*)?(\w*)\s*\{")
SUFFIXES = {".c", ".h", ".cpp", ".cu", ".cuh"}

Sources = dict[Path, str]  # each file's text, by its path from src/


def layer_of(path: Path) -> str | None:
    return next((layer for layer in LAYERS if path.is_relative_to(layer)), None)


def includes(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.splitlines(), 1):
        if found := INCLUDE.match(line):
            yield number, found[1]


def objection(layer: str, header: str) -> str | None:
    """Why a file in this layer may not include the header, if it may not."""
    if ".." in header.split("/"):
        return "name a header by its path from src/"
    if TRANSPORT.fullmatch(header) and layer != "comm":
        return "only src/comm includes MPI or NCCL"
    other = layer_of(Path(header))
    if other in (None, layer):
        return None
    if layer == "cli":
        return "the program includes nothing of the library but stave.h"
    if LAYERS.index(str(other)) > LAYERS.index(layer) or (layer, other) == ("predict", "tree"):
        return f"src/{layer} may not include src/{other}"
    return None


def wrong_includes(sources: Sources) -> Iterator[str]:
    for path, text in sources.items():
        if not (layer := layer_of(path)):
            yield f"{path}: not in a known layer"
            continue
        for number, header in includes(text):
            if reason := objection(layer, header):
                yield f"{path}:{number}: {header}: {reason}"


def mentions_of_parties(sources: Sources) -> Iterator[str]:
    for path, text in sources.items():
        if layer_of(path) in KNOW_OF_PARTIES:
            continue
        for number, line in enumerate(text.splitlines(), 1):
            if found := PARTY_WORDS.search(line):
                yield (
                    f'{path}:{number}: "{found[0]}": code about parties belongs in src/federated, '
                    "behind the exchange of model/exchange.h"
                )


def circles(sources: Sources) -> Iterator[str]:
    """A source file and the header of the same name count as one."""
    graph: dict[str, set[str]] = {}
    for path, text in sources.items():
        name = str(path.with_suffix(""))
        headers = {Path(header) for _, header in includes(text)} & sources.keys()
        graph.setdefault(name, set()).update({str(h.with_suffix("")) for h in headers} - {name})
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            circle = error.args[1][::-1]
            yield "these include each other in a circle: " + " -> ".join(circle)
            graph[circle[0]].remove(circle[1])


def full_folders(sources: Sources) -> Iterator[str]:
    for folder, count in Counter(path.parent for path in sources).items():
        if count > MOST_FILES:
            yield f"{folder}: {count} files, and a folder may have {MOST_FILES}"


def count_fields(text: str) -> tuple[int, str]:
    """The fields of the struct whose body `text` starts in, and any name that follows the body."""
    depth = count = 0
    for token in re.finditer(r"[][(){};,]", text):
        depth += (token[0] in "[({") - (token[0] in "])}")
        if depth < 0:
            return count, re.split(r"\W", text[token.end() :].lstrip(), maxsplit=1)[0]
        count += depth == 0 and token[0] in ";,"
    return count, ""


def large_structs(sources: Sources) -> Iterator[str]:
    for path, text in sources.items():
        code = re.sub(r"//.*", "", text)
        for start in STRUCT.finditer(code):
            fields, alias = count_fields(code[start.end() :])
            if fields > MOST_FIELDS and start[1] not in LARGE_STRUCTS:
                name = alias or start[1]
                yield f"{path}: {name} has {fields} fields, and a struct may have {MOST_FIELDS}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "src"
    paths = sorted(path for path in root.rglob("*") if path.suffix in SUFFIXES)
    sources = {path.relative_to(root): path.read_text(encoding="utf-8") for path in paths}
    checks = (wrong_includes, mentions_of_parties, circles, full_folders, large_structs)
    found = [fault for check in checks for fault in check(sources)]
    print("\n".join(found) or "The source keeps to the rules of its structure.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
