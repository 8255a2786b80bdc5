import pytest

from xagent_jupyter.protocol.kernel.state import Column, Content, Variable
from xagent_jupyter.protocol.outputs import Plain
from xagent_jupyter.protocol.record import format1
from xagent_jupyter.protocol.record.compare import digest, same_variable


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("<Axes at 0x7f3a2c1d9e50>", "<Axes at 0x10b2f4a90>", True),
        (
            "CPU times: user 3.1 ms\nWall time: 12 μs",
            "CPU times: user 0 ns\nWall time: 1.2 s",
            True,
        ),
        ("Wall time: 1e+03 μs", "Wall time: 12 μs", True),
        ("Wall time: 1min 1s", "Wall time: 59 s", True),
        ("Fitting took 0.53 seconds", "Fitting took 1.20 seconds", True),
        ("5/5 [00:01<00:00, 4.2it/s]", "5/5 [00:03<00:00, 1.4s/it]", True),
        ("Saved to /home/a/book/out.csv", "Saved to /srv/b/out.csv", True),
        ("Mean lap: 12.3 s", "Mean lap: 12.4 s", False),
        ("Took 3 s for 10 rows", "Took 3 s for 11 rows", False),
        ("mask 0xff", "mask 0xfe", False),
    ],
)
def test_only_what_differs_from_run_to_run_is_ignored(one, other, same):
    digests = digest([Plain(one)], "/home/a/book", ""), digest([Plain(other)], "/srv/b", "")
    assert (digests[0] == digests[1]) is same


def table(content=None, rows=4):
    columns = [Column("sex", "str", content=content)]
    return Variable("df", "pandas DataFrame", "table", [rows, 1], columns=columns)


LABELS = Content(labels=["f", "m"])


@pytest.mark.parametrize(
    ("then", "worded", "now", "same"),
    [
        (table(LABELS), ": 'f', 'm'", table(), True),
        (table(), "", table(Content(missing=2, labels=["f", "m"])), True),
        (table(Content(missing=2)), ", 2 missing", table(Content(missing=3)), False),
        (table(LABELS), ": 'f', 'm'", table(Content(labels=["F", "M"])), False),
        (table(), "", table(rows=5), False),
    ],
)
def test_a_columns_content_counts_only_where_both_have_it(then, worded, now, same):
    (old,) = format1.variables({"df": f"pandas DataFrame, 4 rows × 1 columns: sex (str{worded})"})
    assert (same_variable(then, now), same_variable(old, now)) == (same, same)


def test_rewording_a_summary_does_not_change_a_comparison(monkeypatch):
    wordings = iter(range(100))
    monkeypatch.setattr(Variable, "summary", property(lambda _: str(next(wordings))))
    assert same_variable(table(LABELS), table(LABELS))
