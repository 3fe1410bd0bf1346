"""Runs the commands of docs/genotypes.md as printed, on the real mice."""

from test_tutorial import STEP, run_steps

from genotypes import need, need_mice
from helpers import ROOT


def test_the_page_prints_what_it_shows(tmp_path):
    need_mice()
    need("plink1.9")
    commands, shown = zip(*STEP.findall((ROOT / "docs/genotypes.md").read_text()), strict=True)
    printed = run_steps(commands, tmp_path)
    for block, expected, actual in zip(commands, shown, printed, strict=True):
        assert set(expected.splitlines()) <= set(actual.splitlines()), block
    assert float(printed[2].split("\nr2 ")[1].split()[0]) >= 0.52
