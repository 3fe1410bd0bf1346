"""The check of the source's structure: layers, circles of includes, and sizes."""

import sys

import pytest

from helpers import ROOT, execute


def check(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    result = execute([sys.executable, str(ROOT / "scripts/check_structure.py"), str(folder)])
    assert result.returncode in (0, 1) and not result.stderr
    return result.stdout if result.returncode else ""


@pytest.mark.parametrize(
    ("path", "header", "allowed"),
    [
        ("boost/a.c", '"tree/grow.h"', True),
        ("comm/a.c", "<nccl.h>", True),
        ("data/bin/a.c", '"data/table/table.h"', True),
        ("data/table/a.c", '"data/read/formats.h"', False),
        ("data/read/a.c", '"model/forest.h"', False),
        ("tree/a.cu", '"predict/predictor.h"', False),
        ("predict/a.c", '"tree/grow.h"', False),
        ("predict/a.c", '"../tree/grow.h"', False),
        ("boost/a.c", '"federated/job.h"', False),
        ("boost/a.c", "<mpi.h>", False),
        ("cli/a.c", '"base/status.h"', False),
    ],
)
def test_only_includes_of_lower_layers_pass(tmp_path, path, header, allowed):
    faults = check(tmp_path, {path: f"#include {header}\n"})
    assert not faults if allowed else f"{path}:1" in faults


@pytest.mark.parametrize(
    ("path", "line", "allowed"),
    [
        ("data/read/a.c", "if (job_is_federated(job)) return;", False),
        ("data/bin/a.h", "party_map map;", False),
        ("tree/cuda/a.cu", "// Parties keep their thresholds.", False),
        ("boost/a.c", "return model->parties.holder;", False),
        ("predict/a.c", "// Only the label holder gets them.", False),
        ("predict/a.c", "exchange_of(ranks)->receiver(model); // a part, or a partition", True),
        ("model/a.c", 'put(file, "party");', True),
        ("federated/a.c", "party_map map;", True),
    ],
)
def test_lower_layers_do_not_know_of_parties(tmp_path, path, line, allowed):
    faults = check(tmp_path, {path: f"{line}\n"})
    assert not faults if allowed else f"{path}:1" in faults


def test_a_circle_through_source_files_is_found(tmp_path):
    files = {"base/a.c": '#include "base/a.h"\n#include "base/b.h"', "base/a.h": "", "base/b.h": ""}
    assert not check(tmp_path, files)
    assert "circle" in check(tmp_path, {"base/b.c": '#include "base/a.h"'})


def test_a_folder_may_have_25_files(tmp_path):
    assert not check(tmp_path, {f"base/{number}.c": "" for number in range(25)})
    assert "base: 26 files" in check(tmp_path, {"base/more.h": ""})


@pytest.mark.parametrize("fields", [30, 31])
def test_a_struct_may_have_30_fields(tmp_path, fields):
    names = ", ".join(f"x{number}" for number in range(fields - 1))
    text = f"typedef struct {{\n int {names}; // a, b\n void (*call)(int a, int b);\n}} wide;"
    assert ("wide has 31 fields" in check(tmp_path, {"base/a.h": text})) == (fields == 31)
