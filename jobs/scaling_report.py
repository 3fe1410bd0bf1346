"""Writes scaling.md and scaling.svg from the runs of scaling.sbatch, or fails if the models differ.

It uses only Python's standard library, because a compute node may have nothing else.
"""

from __future__ import annotations

import argparse
import json
import math
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

LEFT, RIGHT, TOP, BOTTOM = 70, 610, 50, 360  # the plot's area, in a picture of 640 by 420
INK, FAINT, BLUE = "#333", "#ddd", "#1f6fb2"


@dataclass
class Run:
    ranks: int
    nodes: int
    transport: str
    load_s: float
    boost_s: float
    host_bytes: int  # the largest peak of any rank
    device_bytes: int
    subject: str


def read_run(folder: Path, ranks: int) -> Run:
    report = json.loads((folder / f"report-{ranks}.json").read_text())
    if report["ranks"] != ranks:
        raise ValueError(f"the run for {ranks} ranks had {report['ranks']}")
    devices = report["devices"]
    names = ", ".join(sorted({each["name"] for each in devices}))
    return Run(
        ranks,
        len({each["host"] for each in devices}),
        report["transport"],
        report["load_s"] + report["prepare_s"],
        report["boost_s"],
        max(each["peak_host_bytes"] for each in devices),
        max(each["peak_device_bytes"] for each in devices),
        f"{report['rows']:,} rows, {report['columns']:,} columns, {report['rounds']:,} rounds"
        f" on {names}",
    )


def check_models(folder: Path, counts: list[int]) -> None:
    first = (folder / f"model-{counts[0]}.json").read_bytes()
    for ranks in counts[1:]:
        if (folder / f"model-{ranks}.json").read_bytes() != first:
            raise ValueError(f"the model on {ranks} ranks differs from the one on {counts[0]}")


def table(runs: list[Run]) -> str:
    base = runs[0]
    lines = [
        f"{base.subject}. Every run gave the same model.",
        "",
        "| Ranks | Nodes | Transport | Load and bin, s | Boost, s | Speed-up | Efficiency "
        "| Host MiB a rank | Device MiB a rank |",
        "|---:|---:|---|---:|---:|---:|---:|---:|---:|",
    ]
    for run in runs:
        gain = base.boost_s / run.boost_s
        lines.append(
            f"| {run.ranks} | {run.nodes} | {run.transport} | {run.load_s:.2f} | {run.boost_s:.3f} "
            f"| {gain:.2f} | {gain * base.ranks / run.ranks:.0%} "
            f"| {run.host_bytes / 2**20:,.0f} | {run.device_bytes / 2**20:,.0f} |"
        )
    return "\n".join(lines) + "\n"


def plot(runs: list[Run]) -> str:
    """Speed-up against ranks. Both axes are logarithmic, so the ideal is a straight line."""
    base = runs[0]
    measured = [
        (math.log2(r.ranks / base.ranks), math.log2(base.boost_s / r.boost_s)) for r in runs
    ]
    widest = measured[-1][0] or 1
    low = math.floor(min(y for _, y in measured))
    high = math.ceil(max(widest, *(y for _, y in measured)))

    def across(x: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * x / widest, 1)

    def up(y: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (y - low) / (high - low), 1)

    def line(points: list[tuple[float, float]], colour: str, dashes: str = "none") -> str:
        path = " ".join(f"{across(x)},{up(y)}" for x, y in points)
        return (
            f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-dasharray="{dashes}"/>'
        )

    def text(x: float, y: float, words: str, anchor: str = "middle") -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{INK}">{escape(words)}</text>'

    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 420" font-family="sans-serif"'
        ' font-size="13">',
        '<rect width="640" height="420" fill="white"/>',
        text(320, 18, base.subject),
        text(320, 36, "Speed-up of boosting; the dashed line is the ideal"),
        text((LEFT + RIGHT) / 2, BOTTOM + 44, "Ranks"),
    ]
    for y in range(low, high + 1):
        parts += [
            line([(0, y), (widest, y)], FAINT),
            text(LEFT - 10, up(y) + 4, f"{2**y:.3g}", "end"),
        ]
    parts += [line([(0, 0), (widest, widest)], INK, "5"), line(measured, BLUE)]
    for index, (x, gain) in enumerate(measured):
        parts.append(f'<circle cx="{across(x)}" cy="{up(gain)}" r="4" fill="{BLUE}"/>')
        parts.append(text(across(x), BOTTOM + 22, str(runs[index].ranks)))
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("ranks", type=int, nargs="+")
    call = parser.parse_args()
    counts = sorted(set(call.ranks))
    try:
        check_models(call.folder, counts)
        runs = [read_run(call.folder, ranks) for ranks in counts]
        (call.folder / "scaling.md").write_text(table(runs))
        (call.folder / "scaling.svg").write_text(plot(runs))
    except (OSError, ValueError) as error:
        sys.exit(f"job: error: {error}")
    print(table(runs), end="")


if __name__ == "__main__":
    main()
