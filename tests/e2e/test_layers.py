"""The check of which folders a folder may include."""

import sys

import pytest

from helpers import ROOT, execute


@pytest.mark.parametrize(
    ("path", "header", "allowed"),
    [
        ("boost/a.c", '"tree/grow.h"', True),
        ("comm/a.c", "<nccl.h>", True),
        ("data/read/a.c", '"model/forest.h"', False),
        ("tree/a.cu", '"predict/predictor.h"', False),
        ("predict/a.c", '"../tree/grow.h"', False),
        ("boost/a.c", "<mpi.h>", False),
        ("cli/a.c", '"base/status.h"', False),
    ],
)
def test_only_includes_of_lower_layers_pass(tmp_path, path, header, allowed):
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(f"#include {header}\n")
    result = execute([sys.executable, str(ROOT / "scripts/check_layers.py"), str(tmp_path)])
    assert (result.returncode == 0, f"{path}:1" not in result.stdout) == (allowed, allowed)
