"""Makes PLINK filesets, and changes them as another cohort's would differ."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from helpers import execute

MICE = Path("/usr/share/doc/gemma/example/mouse_hs1940.bed.gz")
PAIRS = ["AG", "CT", "AT", "CG", "GT", "CA"]


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is absent; scripts/test.sh installs it")


def need_mice():
    if not MICE.exists():
        pytest.skip("Debian's gemma-doc is absent; scripts/test.sh installs it")


def plink(program, folder, *words):
    need(program)
    result = execute([program, *words, "--memory", "1024", "--threads", "1"], folder)
    assert result.returncode == 0, result.stdout + result.stderr


@dataclass
class Cohort:
    counts: np.ndarray  # of A1, a row a sample; NaN is missing
    variants: list  # each is (chromosome, ID, position, A1, A2)
    y: np.ndarray

    @property
    def ids(self):
        return [f"s{row}" for row in range(len(self.y))]

    def take(self, columns):
        variants = [self.variants[c] for c in columns]
        return replace(self, counts=self.counts[:, list(columns)], variants=variants)

    def edit(self, change, columns=None):
        """`change` takes a variant's five fields, and returns them."""
        variants = list(self.variants)
        for c in range(len(variants)) if columns is None else columns:
            variants[c] = change(*variants[c])
        return replace(self, variants=variants)

    def swap(self, columns):
        """The same genotypes, with the other allele as A1."""
        counts = self.counts.copy()
        counts[:, columns] = 2 - counts[:, columns]
        swapped = self.edit(lambda c, name, at, a1, a2: (c, name, at, a2, a1), columns)
        return replace(swapped, counts=counts)

    def blank(self, columns):
        counts = self.counts.copy()
        counts[:, columns] = np.nan
        return replace(self, counts=counts)

    def write(self, folder, stem):
        codes = np.select([self.counts == n for n in (2, 1, 0)], [0, 2, 3], 1).T
        codes = np.pad(codes, [(0, 0), (0, -len(self.y) % 4)]).reshape(len(codes), -1, 4)
        packed = (codes << [0, 2, 4, 6]).sum(axis=2).astype(np.uint8)
        (folder / f"{stem}.bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
        bim = [f"{c}\t{name}\t0\t{at}\t{a1}\t{a2}\n" for c, name, at, a1, a2 in self.variants]
        (folder / f"{stem}.bim").write_text("".join(bim))
        fam = [f"f{name} {name} 0 0 1 {y}\n" for name, y in zip(self.ids, self.y, strict=True)]
        (folder / f"{stem}.fam").write_text("".join(fam))
        return f"{stem}.bed"


def random_cohort(seed, rows=203, columns=24):
    """Every variant bears on the label. Two share an ID, and two have none."""
    draw = np.random.default_rng(seed)
    counts = draw.binomial(2, 0.4, (rows, columns)).astype(float)
    y = (counts @ np.resize([1, -0.9, 0.8], columns) + draw.normal(size=rows) / 4).round(3)
    counts[draw.random(counts.shape) < 0.03] = np.nan
    names = {4: "twice", 5: "twice", 6: ".", 7: "."}
    variants = [
        (1 + c * 3 // columns, names.get(c, f"rs{c}"), 100 * (c + 1), *PAIRS[c % len(PAIRS)])
        for c in range(columns)
    ]
    return Cohort(counts, variants, y)
