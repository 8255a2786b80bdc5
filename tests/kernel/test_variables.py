import platform
import re
from datetime import date
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from xagent_jupyter.engine.context import kernel_summary
from xagent_jupyter.kernel.describe.columns import SAMPLE
from xagent_jupyter.kernel.describe.variables import describe, kernel_state
from xagent_jupyter.kernel.secrets import finder
from xagent_jupyter.protocol import limits
from xagent_jupyter.protocol.kernel.state import Variable
from xagent_jupyter.protocol.record import format1
from xagent_jupyter.protocol.record.compare import same_variable


def test_a_summary_counts_gaps_and_shows_only_the_shape_of_numbers_held_as_text():
    frame = pd.DataFrame({"age": [1, None, None], "pay": ["$1,250.50", "$80", None]})
    assert describe("df", frame).summary.replace("object", "str").partition(": ")[2] == (
        "age (float64, 2 missing), pay (str, 1 missing, numbers as text, shaped like '$9,999.99')"
    )


def test_a_sample_gives_no_count():
    frame = pd.DataFrame({"age": [None, 1.0] * SAMPLE})
    assert describe("df", frame).summary.endswith("age (float64, some missing)")


def test_other_variables_that_a_request_names_do_not_crowd_a_frames_content_out():
    shell = SimpleNamespace(user_ns=dict.fromkeys("abc", 1), user_ns_hidden={})
    shell.user_ns["df"] = pd.DataFrame({"age": [1, None]})
    assert (
        "age (float64, 1 missing)" in kernel_state(shell, "Add a, b and c.").variables[-1].summary
    )


def test_a_column_keeps_its_name_as_data_and_shows_it_as_python_writes_it():
    names = ["a", " b", "Price (EUR)", "two\nlines", "größe", 2020]
    columns = describe("df", pd.DataFrame(dict.fromkeys(names, (1,)))).columns
    assert [column.name for column in columns] == list(map(str, names))
    shown = [column.summary.removesuffix(" (int64)") for column in columns]
    assert shown == ["a", "' b'", "'Price (EUR)'", "'two\\nlines'", "größe", "2020"]


def state_of(focus="", **values):
    return kernel_state(SimpleNamespace(user_ns=values, user_ns_hidden={}), focus)


def told(state, window=200_000):
    small, characters = window <= limits.SMALL_CONTEXT_TOKENS, limits.result_characters(window)
    fitted = kernel_summary._fitted(state, characters, small, 0)
    return kernel_summary.note(0, fitted).text


@pytest.mark.parametrize(
    "text", ["North", "", "data/sales_2024.csv", "2024-Q3", "2024-01-31T10:00", "SELECT 1 FROM t"]
)
def test_a_short_string_is_given_by_value(text):
    assert describe("s", text).summary == f"str, length {len(text)}, {text!r}"


@pytest.mark.parametrize("focus", ["", "@s @password @token @auth"])
@pytest.mark.parametrize(
    "values",
    [
        {"password": "lighthouse"},
        {"token": "lighthouse"},
        {"db_password": "orchard", "s": "orchard"},
        {"db_password": "orchard", "s": {"login": ["orchard"]}},
        {"s": "Tr0ub4dor&3"},
        {"s": "postgresql://ana:lighthouse@db/sales"},
        {"s": {"user": "ana", "password": "lighthouse"}},
        {"auth": ("ana", "lighthouse")},
        {"s": "q7Zx" + "K2mP9vLw4Rt8Yb3Nc6Hd"},
        {"s": "https://x.org/a?k=q7Zx" + "K2mP9vLw4Rt8Yb3Nc6Hd"},
    ],
)
def test_a_secret_is_never_given(values, focus):
    finder.current.cache_clear()
    assert not re.search("lighthouse|orchard|Tr0ub|q7Zx", repr(state_of(focus, **values)))
    finder.current.cache_clear()


def test_only_the_libraries_in_use_have_their_versions_told():
    state = state_of(re=re, DataFrame=pd.DataFrame, t=pa.table({}), x=1)
    versions = {"pandas": pd.__version__, "pyarrow": pa.__version__}
    assert state.versions == {"Python": platform.python_version(), **versions}
    assert f"pandas {pd.__version__}, pyarrow" in told(state)


def test_frames_that_share_columns_are_described_once():
    df = pd.DataFrame({f"measure_{n}": [1.0, None] for n in range(8)})
    others = {"old": df, "same": df, "cut": df.drop(columns="measure_1").assign(new=1), "df": df}
    lines = told(state_of(turned=df.iloc[:, ::-1], **others)).splitlines()
    assert [line.partition("columns: ")[2][:72] for line in lines[2:6]] == [
        "the columns listed for df, without measure_1, but with new (int64)",
        "the columns listed for df",
        "the column names and types listed for df",
        "measure_7 (float64), measure_6 (float64), measure_5 (float64), measure_4",
    ]


@pytest.mark.parametrize("frames", [0, 1, 40])
def test_a_small_context_is_told_no_more_than_the_plain_summaries_that_fit(frames):
    df = pd.DataFrame({f"measure_{n}": [1] for n in range(8)})
    state = state_of(s="North", lazy=pl.LazyFrame(df), **{f"df{n}": df for n in range(frames)})
    text = told(state, 8192)
    assert not re.search("North|Versions|not computed", text)
    assert text.count("DataFrame") == min(frames, 13)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_table_that_is_pointed_at_has_all_its_columns_with_their_content(make):
    data = {f"c{n}": [1, None, 3, 3] for n in range(200)} | {"a b": list("xxxy")}
    text = told(state_of('Is @df fine, and @df."a b"?', df=make(data), other=make(data)))
    assert re.search(r"c199 \(\w+, 1 missing\), 'a b' \(\w+: 'x', 'y'\)\n", text)
    assert "): 2 distinct in 4 rows, most often 'x' (3), 'y' (1)\n" in text


def test_a_column_far_to_the_right_can_be_pointed_at_in_any_context():
    df = pd.DataFrame(np.arange(50 * 2000).reshape(50, 2000)).add_prefix("column_")
    state = state_of("@df @df.column_1999", df=df, x=1)
    for window in 8192, 200_000:
        text = told(state, window)
        assert "- column_1999 (int64): 50 distinct in 50 rows, from 1999 to 99999" in text
        assert len(text) < limits.result_characters(window) * 2 // 3 + 50


def test_other_values_that_are_pointed_at_are_written_out_but_run_no_code():
    class Odd:
        def __repr__(self):
            raise SystemExit

    values = {"d": {"a": [1, Odd()]}, "day": date(2024, 1, 31), "v": np.array([1, np.nan, 4])}
    text = told(state_of("@d @day @v", **values))
    assert re.search(r"- d: dict, length 1, \{'a': \[1, <\w+ Odd>\]\}", text)
    assert "- day: datetime date, 2024-01-31" in text
    assert "values (float64, 1 missing): 2 distinct in 3 rows, from 1.0 to 4.0" in text


def test_a_request_with_no_spaces_names_a_variable():
    assert state_of("salesを数えて", sales=1, later=2).variables[0].name == "sales"


def test_a_record_that_was_told_less_still_matches():
    wide = pd.DataFrame(np.ones((2, 70))).add_prefix("c")
    values = {"s": "North", "lazy": pl.LazyFrame({"a": [1]}), "wide": wide, "d": {"a": 1}}
    for now in state_of("@wide @wide.c65 @d", **values).variables:
        (worded,) = format1.variables({now.name: now.plain.summary})
        assert same_variable(now.plain, now) and same_variable(worded, now)
    assert describe("s", "North").plain == Variable("s", "str", "sized", [5])
    assert describe("lazy", values["lazy"]).plain == Variable("lazy", "polars LazyFrame")
    assert not same_variable(describe("s", "North"), describe("s", "South"))
    assert not same_variable(describe("f", values["lazy"]), describe("f", pl.LazyFrame({"b": [1]})))
