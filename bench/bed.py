#!/usr/bin/env python3
"""Times the binning of a PLINK .bed that the system has cached, and reports the peak memory."""

import argparse
import json
import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
BLOCK_VARIANTS = 128
CODES = np.array([3, 2, 0], np.uint8)  # for 0, 1 and 2 copies of A1
MISSING_CODE = 1


def write_fileset(folder: Path, samples: int, variants: int) -> None:
    """Allele frequencies run from 0.1% to 50%. One label in 20 is missing, so rows are left out."""
    rng = np.random.default_rng(0)
    frequencies = rng.permutation(np.geomspace(0.001, 0.5, BLOCK_VARIANTS))
    codes = np.empty((BLOCK_VARIANTS, samples), np.uint8)
    for variant, frequency in zip(codes, frequencies, strict=True):
        variant[:] = CODES[rng.binomial(2, frequency, samples)]
        variant[rng.random(samples) < 0.01] = MISSING_CODE
    block = codes[:, 0::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6
    with open(folder / "t.bed", "wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for first in range(0, variants, BLOCK_VARIANTS):
            bed.write(np.roll(block[: variants - first], first, axis=1).tobytes())
    bim = (f"1 rs{variant} 0 {variant + 1} A G\n" for variant in range(variants))
    (folder / "t.bim").write_text("".join(bim), encoding="utf-8")
    fam = (f"{row} {row} 0 0 1 {row % 7 + 0.5 if row % 20 else -9}\n" for row in range(samples))
    (folder / "t.fam").write_text("".join(fam), encoding="utf-8")


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=10)
    parser.add_argument("--samples", type=int, default=100_000, help="a multiple of 4")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    arguments = parser.parse_args()
    variants = int(arguments.gigabytes * 4e9 / arguments.samples)
    line = [arguments.build.resolve() / "stave", "train", "--data=t.bed", "--label=PHENO1"]
    line += [f"--device={arguments.device}", "--rounds=0", "--quiet"]
    line += ["--model=m.json", "--report=report.json"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_fileset(folder, arguments.samples, variants)
        for _ in range(3):
            before = cpu_seconds()
            subprocess.run(line, cwd=folder, check=True)
            report = json.loads((folder / "report.json").read_text(encoding="utf-8"))
            rank = report["devices"][0]
            print(
                f"{arguments.samples} x {variants} to bins on {arguments.device}, "
                f"{rank['threads']} threads: {report['load_s'] + report['prepare_s']:.2f} s, "
                f"{cpu_seconds() - before:.2f} CPU-seconds, "
                f"{rank['peak_host_bytes'] / 1e9:.2f} GB of host memory"
            )


if __name__ == "__main__":
    main()
