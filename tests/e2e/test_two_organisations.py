"""The demonstration of two organisations runs with one command."""

from helpers import PROGRAM, ROOT, execute


def test_the_demonstration_predicts_as_the_joined_table_does(tmp_path):
    script = ROOT / "scripts/two_organisations.sh"
    result = execute([script, tmp_path], env={"STAVE_BIN": PROGRAM, "CUDA_VISIBLE_DEVICES": ""})
    assert result.returncode == 0, result.stdout + result.stderr
    (folder,) = tmp_path.iterdir()
    predictions = (folder / "together.csv").read_text()
    assert predictions == (folder / "alone.csv").read_text()
    assert len(predictions.splitlines()) == 201
    assert "spend" in (folder / "shop.json").read_text()
    assert "spend" not in (folder / "bank.json").read_text()
