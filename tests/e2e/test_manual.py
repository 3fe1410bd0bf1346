"""The manual's commands run as they are printed, page by page, and its links lead somewhere."""

import os
import re
import shlex

import pytest

from helpers import MPIRUN, PROGRAM, ROOT, execute
from parties import cut, write_parties, write_rows
from tables import BINARY, cell, random_table

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("jobs/*/*.md")])
TUTORIAL = ROOT / "docs/tutorial.md"  # it makes its own tables, and test_tutorial.py runs it
GENOTYPES = ROOT / "docs/genotypes.md"  # likewise, in test_genotypes_page.py
COMMAND = re.compile(r"(mpirun -np \d+ (--bind-to none )?)?(build/)?stave \w+ --")


def commands_of(page):
    """Whole calls of the program. Outlines, which have "..." or capitals for a name, are not.

    Nor are commands for one of several organisations, which wait for other machines.
    """
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    left_out = re.compile(r"\.\.\.|FILE|--listen|--connect")
    return [line for line in lines if COMMAND.match(line) and not left_out.search(line)]


def write_tables(folder):
    table = random_table(1, 300, 8, BINARY)
    names = [f"x{column}" for column in range(8)]
    rows = [["id", "y", *names]]
    rows += [[i, *map(cell, (table.y[i], *table.x[i]))] for i in range(len(table.y))]
    for name in ("train", "test", "new", "wide"):
        write_rows(folder / f"{name}.csv", [row[1:] for row in rows])
    outcomes = [["id", "time", "died"], *([i, 1 + i % 17, i % 2] for i in range(len(table.y)))]
    write_rows(folder / "outcomes.csv", outcomes)
    write_rows(folder / "genes.csv", [row[:1] + row[2:] for row in rows])
    write_rows(folder / "trial.csv", [a[1:] + b[2:] for a, b in zip(outcomes, rows, strict=True)])
    patients = [[*row, row[0] % 3] for row in rows[1:]]
    write_rows(folder / "patients.csv", [[*rows[0], "hospital"], *patients])
    traits = [[row[0], row[3], row[5]] for row in rows[1:]]
    write_rows(folder / "traits.csv", [["id", "height", "glucose"], *traits])
    for stem in ("party", "part"):
        write_parties(folder, stem, cut(rows, ["y", *names[:4]], names[4:]), 0)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page not in (TUTORIAL, GENOTYPES) and commands_of(page)],
    ids=lambda page: page.name,
)
def test_a_pages_commands_succeed(stave, page):
    write_tables(stave.folder)
    stave.train("train.csv", label="y", objective=BINARY).path.rename(stave.folder / "m.json")
    spelt = {"mpirun": MPIRUN, "stave": [str(PROGRAM)], "build/stave": [str(PROGRAM)]}
    for command in commands_of(page):
        words = shlex.split(command.replace("--bind-to none", ""), comments=True)
        program = next(at for at, word in enumerate(words) if word.endswith("stave")) + 1
        line = [part for word in words[:program] for part in spelt.get(word, [word])]
        result = execute(line + words[program:], stave.folder, {"CUDA_VISIBLE_DEVICES": ""})
        assert result.returncode == 0, command + "\n" + result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: os.path.relpath(page, ROOT))
def test_a_pages_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readmes_table_starts_with_the_tutorial_and_lists_every_page():
    table = (ROOT / "README.md").read_text().split("## The manual")[1]
    listed = [ROOT / path for path in re.findall(r"\]\((docs/[\w-]+\.md)\)", table)]
    assert listed[0] == TUTORIAL
    assert set(listed) == set(ROOT.glob("docs/*.md"))
