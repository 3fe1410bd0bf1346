"""Runs the tutorial's commands as printed, in one shell, and checks the output that it shows."""

import re
import sys

from helpers import PROGRAM, ROOT, execute, mpi_environment, peer

# A block of commands, and the block of output that follows it, if there is one.
STEP = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)
END_OF_STEP = "--- end of step ---"


def run_steps(commands, folder):
    """Each block's stdout and stderr together. `folder` stands for the root of the repository."""
    (folder / "build").mkdir()
    (folder / "build/stave").symlink_to(PROGRAM)
    script = 'set -e; exec 2>&1; python3() { "$PYTHON" "$@"; }\n'
    script += "".join(f"{block}echo '{END_OF_STEP}'\n" for block in commands)
    env = mpi_environment(folder) | {
        "PYTHON": sys.executable,
        "CUDA_VISIBLE_DEVICES": "",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }
    result = execute(["bash", "-c", script], folder, env)
    assert result.returncode == 0, result.stdout
    return result.stdout.split(END_OF_STEP + "\n")[:-1]


def on_any_machine(output):
    """Removes the release, the machine, the times, and the extra progress lines of a slow run."""
    output = re.sub(r"(?m)^stave [\d.]+:", "stave:", output)
    output = re.sub(r"(?m)^(rank \d) on \S+: CPU, \d+ threads?$", r"\1", output)
    output = re.sub(r"(?m)^round (?!1/).* left\n", "", output)
    return re.sub(r"(?m), [^,\n]+ (left|in all)$", "", output)


def test_the_tutorial_prints_what_it_shows(tmp_path):
    peer("sklearn.datasets")
    page = (ROOT / "docs/tutorial.md").read_text()
    commands, shown = zip(*STEP.findall(page), strict=True)
    assert page.count("```") == 2 * (len(commands) + sum(map(bool, shown))), "a block is unchecked"
    printed = run_steps(commands, tmp_path)
    for block, expected, actual in zip(commands, shown, printed, strict=True):
        assert on_any_machine(actual) == on_any_machine(expected), block

    work = tmp_path / "build/tutorial"
    for one_rank, two_ranks in [
        ("model.json", "model-2.json"),
        ("model.json", "model-3.json"),
        ("predictions.csv", "predictions-2.csv"),
        ("shap.csv", "shap-2.csv"),
    ]:
        assert (work / one_rank).read_bytes() == (work / two_ranks).read_bytes(), two_ranks
