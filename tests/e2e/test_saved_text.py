"""Tables that can be read, but perhaps not as their author meant, draw one warning."""

import pytest

TOTALS = "seems to hold totals"
POINTS = "could group thousands"


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("id,y,a\nk,1,2\nm,0,3\nTotal,1,5\n,,\n", f"line 4 {TOTALS}"),
        (",id,y,a\n0,k,1,2\n1,m,0,3\n,GRAND TOTAL:,1,5\n", f"line 4 {TOTALS}"),
        ("id,y,a\nk,1,2\ntotal,0,3\nsummer,1,5\n", None),
        ("id;y;a\nk;1;950\nm;0;31.770\n", '"31.770" is taken as decimal'),
        ("id\ty\ta\nk\t1\t0.950\nm\t0\t31.770\n", None),
        ("id,y,a\nk,1,950\nm,0,31.770\n", None),
    ],
)
def test_a_doubtful_table_is_read_with_a_warning(stave, text, warning, ranks):
    (stave.folder / "t.csv").write_text(text)
    said = stave.train("t.csv", ranks, label="y", id="id", rounds=1).stderr
    assert said.count(TOTALS) + said.count(POINTS) == (warning is not None)
    assert warning is None or warning in said
