from datetime import date

import pytest

from xagent_jupyter.protocol.kernel.state import Column, Content, Variable
from xagent_jupyter.protocol.outputs import Plain
from xagent_jupyter.protocol.record import format1
from xagent_jupyter.protocol.record.compare import (
    comparable,
    differing_lines,
    grid,
    loose_digest,
    same_variable,
)
from xagent_jupyter.protocol.record.loose import wiped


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
    sides = [([Plain(one)], "/home/a/book", ""), ([Plain(other)], "/srv/b", "")]
    assert (loose_digest(*sides[0]) == loose_digest(*sides[1])) is same
    is_a_place = "0x7f" in one or "book" in one
    assert (comparable(*sides[0]) == comparable(*sides[1])) is is_a_place


@pytest.mark.parametrize(
    ("then", "now", "same"),
    [
        ("Date: Mon, 04 Jan 2027   AIC: 3.1", "Date: Tue, 09 Feb 2027   AIC: 3.1", True),
        ("2027-01-04 10:00:01.5 done", "2027-02-09 23:59:59.25 done", True),
        ("Mon Jan  4 10:00:00 2027", "Tue Feb  9 11:00:00 2027", True),
        ("datetime(2027, 1, 4, 9, 5)", "datetime(2027, 2, 9, 10, 15, 3)", True),
        ("Last order: 2026-03-01", "Last order: 2026-03-02", False),
        ("{'a', 'b'} ['x.csv', 'y.csv']", "{'b', 'a'} ['y.csv', 'x.csv']", True),
        ("   k  v\n0  a  1\n1  b  2", "   k  v\n0  b  2\n1  a  1", True),
        ("   k  v\n0  a  1\n1  b  2", "   k  v\n0  b  1\n1  a  2", False),
        ("79  rows", "80  rows", False),
        ("[1, 2]", "[2, 1]", False),
    ],
)
def test_only_todays_date_is_a_clock_and_only_unordered_things_are_sorted(then, now, same):
    assert (wiped(then, date(2027, 1, 4)) == wiped(now, date(2027, 2, 9))) is same


@pytest.mark.parametrize("count", [11, 100, 3000, 4095])
def test_one_changed_line_is_placed_exactly(count):
    lines = [f"row {n}" for n in range(count)]
    recorded = grid("\n".join(lines))
    for at in 0, count // 2, count - 1:
        changed = [*lines[:at], "other", *lines[at + 1 :]]
        assert differing_lines(recorded, "\n".join(changed)) == [at]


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
