"""Writes the benchmark's tables between the marker comments of a page, and draws its chart."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cases import MAIN

COPY_BYTES_A_SECOND = {"H100": 3.0e12, "H200": 4.3e12}  # reads and writes together
CELLS_A_SECOND = 1.89e12  # a kernel that only adds bins to shared memory, on an H100
Cases = dict[str, dict[str, dict[str, Any]]]


def markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def cell(figures: dict[str, Any], key: str, factor: float = 1, digits: int = 2) -> str:
    if "error" in figures:
        return str(figures["error"]).partition(":")[0]
    return f"{figures[key] * factor:.{digits}f}" if key in figures else ""


def main_table(run: dict[str, Any], lines: list[tuple[str, str, float, int]]) -> str:
    rows = []
    for title, key, factor, digits in lines:
        for who in run["versions"]:
            found = [run["cases"].get(name, {}).get(who, {}) for name in MAIN]
            if any(key in figures for figures in found):
                label = f"**{title}**: {who}" if who == "Stave" else who
                rows.append([label, *(cell(figures, key, factor, digits) for figures in found)])
    versions = ", ".join(f"{who} {version}" for who, version in run["versions"].items())
    scale = "" if run["scale"] == 1 else f", at {run['scale']:g} of the rows"
    return f"{run['machine']}{scale}. {versions}.\n\n" + markdown(["", *MAIN], rows)


def variants_table(run: dict[str, Any]) -> str:
    def both(figures: dict[str, Any]) -> str:
        loss = f" ({figures['loss']:.4f})" if "loss" in figures else ""
        peak = f", {figures['peak_bytes'] / 1e9:.1f} GB" if "peak_bytes" in figures else ""
        return cell(figures, "boost_s") + loss + peak

    cases = {name: found for name, found in run["cases"].items() if name not in MAIN}
    timed = [who for who in run["versions"] if any(who in found for found in cases.values())]
    rows = [
        [f"`{name}`", *(both(cases[name].get(who, {})) for who in timed)] for name in sorted(cases)
    ]
    return markdown(["Seconds (test loss)", *timed], rows)


def kernels_table(cases: Cases, machine: str) -> str:
    """The rates are left out for a card whose ceilings are not known."""
    copying = next((rate for card, rate in COPY_BYTES_A_SECOND.items() if card in machine), 0)
    profiles = [cases.get(name, {}).get("Stave", {}).get("kernels", {}) for name in MAIN]

    def share(profile: dict[str, dict[str, float]], group: str) -> str:
        if group not in profile:
            return ""
        seconds, work = profile[group]["seconds"], profile[group]["work"]
        text = f"{seconds / sum(each['seconds'] for each in profile.values()):.0%}"
        ceiling = CELLS_A_SECOND if group == "Histograms" else copying
        return f"{text} ({work / seconds / ceiling:.0%})" if work and copying else text

    groups = sorted({group for each in profiles for group in each}, key=lambda g: (g == "Other", g))
    rows = [[group, *(share(profile, group) for profile in profiles)] for group in groups]
    return markdown(["Share of GPU time (rate, of its ceiling)", *MAIN], rows)


def draw_chart(run: dict[str, Any], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    times = {
        who: [run["cases"].get(name, {}).get(who, {}).get("boost_s", 0) for name in MAIN]
        for who in run["versions"]
    }
    times = {who: seconds for who, seconds in times.items() if any(seconds)}
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    axes = figure.add_subplot()
    width = 0.8 / len(times)
    for place, (who, seconds) in enumerate(times.items()):
        at = [index + (place + 0.5) * width - 0.4 for index in range(len(MAIN))]
        bars = axes.bar(at, seconds, width, label=f"{who} {run['versions'][who]}")
        axes.bar_label(bars, [f"{each:.2f}" if each else "" for each in seconds], fontsize=8)
    axes.set_xticks(range(len(MAIN)), MAIN)
    axes.set(ylabel="Seconds", title=f"100 rounds at depth 8: {run['machine']}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "stave"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def write_page(results: dict[str, Any], page: Path) -> None:
    boosting, loss = ("Boosting, s", "boost_s", 1.0, 2), ("Test loss", "loss", 1.0, 4)
    tables = {}
    if run := results.get("cuda"):
        lines = [boosting, loss, ("Host array to bins, s", "bin_s", 1.0, 2)]
        lines += [("Predicting, ms", "predict_s", 1e3, 1), ("Whole command, s", "command_s", 1, 1)]
        lines += [("Contributions, ms", "contrib_s", 1e3, 1)]
        lines += [("Peak GPU memory, GB", "peak_bytes", 1e-9, 1)]
        tables["main"] = main_table(run, lines)
        tables["variants"] = variants_table(run)
        tables["kernels"] = kernels_table(run["cases"], run["machine"])
        if set(MAIN) & set(run["cases"]):
            draw_chart(run, page.with_suffix(".svg"))
    if run := results.get("cpu"):
        tables["cpu"] = main_table(run, [boosting, loss])
    text = page.read_text(encoding="utf-8")
    for name, table in tables.items():
        text = re.sub(rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>{table}\g<2>", text)
    page.write_text(text, encoding="utf-8")
