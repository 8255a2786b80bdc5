import ast
from collections import OrderedDict
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import compose, ensemble, neighbors, preprocessing
from sklearn.feature_extraction.text import TfidfVectorizer

from xagent_jupyter.disk.fingerprints import of_file
from xagent_jupyter.kernel.observe import names, values
from xagent_jupyter.protocol.secrets import Masker

DAYS = pd.to_datetime(["2020-01-01 10:00:00.5", None])
OTHER_NAN = np.array([0xFFF8000000000001], "u8").view("f8")[0]


def digest(value):
    found = values.look("v", value).input
    assert found.gap is None
    return found.digest


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (np.arange(5, dtype="i4"), np.arange(5, dtype=">i8")),
        (np.array([np.nan, -0.0, 0.5], "f4"), np.array([OTHER_NAN, 0.0, 0.5])),
        (np.arange(6.0).reshape(2, 3), np.asfortranarray(np.arange(6.0).reshape(2, 3))),
        (pd.Series(["é", None, ""], dtype=object), pd.Series(["é", None, ""], dtype="str")),
        (
            pd.Series(["a", "bc"], dtype="string[python]"),
            pd.Series(["x", "a", "bc"])[1:].reset_index(drop=True),
        ),
        (pd.Series(DAYS.as_unit("ns")), pd.Series(DAYS.as_unit("ms"))),
        (pd.Series([1, 2], index=[0, 1]), pd.Series([1, 2])),
        ({"b", "a", 3}, {3, "a", "b"}),
        ({"a": np.float64(1.5)}, OrderedDict(a=1.5)),
        (np.random.default_rng(1), np.random.default_rng(1)),
    ],
)
def test_equal_data_has_one_digest_however_it_is_held(one, other):
    assert digest(one) == digest(other)


def test_digests_are_part_of_the_format():
    table = pd.DataFrame({"n": [1, 2], "x": [0.5, None], "s": ["a", None], "t": DAYS})
    assert [digest(table), digest([1, "é", {"d": date(2020, 1, 1)}])] == [
        "4b9bb5d656e98e48",
        "148a3b7a76327139",
    ]


cells = st.one_of(st.none(), st.sampled_from(["", "a", "ab", "b"]))


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(
    st.lists(cells, max_size=3),
    st.lists(cells, max_size=3),
    st.sampled_from([object, "str", "category"]),
)
def test_columns_have_equal_digests_only_if_they_are_equal(one, other, dtype):
    digests = [digest(pd.Series(column, dtype=dtype)) for column in (one, other)]
    assert (digests[0] == digests[1]) is (one == other)


@pytest.mark.parametrize(
    "column",
    [
        pd.array([1, None, 3], "Int64"),
        pd.array([True, None, False], "boolean"),
        pd.array([1.5, None, 3], "float64[pyarrow]"),
        pd.date_range("2020", periods=3, tz="Europe/Paris"),
        pd.period_range("2020", periods=3, freq="M"),
        pd.to_timedelta([1, 2, 3], "s"),
        pd.cut([1, 5, 9], 3),
        [[1], [2], {"a": 3}],
        [date(2020, 1, n) for n in (1, 2, 3)],
    ],
    ids=lambda column: str(getattr(column, "dtype", "object")),
)
def test_a_change_in_any_kind_of_column_or_index_is_seen(column):
    table = pd.DataFrame({"c": column, "k": list("abc")})
    assert digest(table) == digest(table.copy()) != digest(table.assign(c=table.c.array[::-1]))
    assert digest(table.set_index(["k", [1, 2, 3]])) != digest(table.set_index(["k", [1, 2, 4]]))
    before = digest(table)
    table.loc[0, "k"] = "z"
    assert digest(table) != before


def test_a_polars_table_is_looked_into():
    table = pl.DataFrame({"a": [1, None], "s": ["x", "y"], "l": [[1], [2]]})
    assert digest(table) == digest(table.clone()) != digest(table.with_columns(s=pl.lit("x")))
    assert values.look("v", table.lazy()).input.gap == "opaque"


@pytest.mark.parametrize(
    "model",
    [
        compose.ColumnTransformer([("scaled", preprocessing.StandardScaler(), [0])]),
        neighbors.KNeighborsRegressor(1),
        ensemble.HistGradientBoostingRegressor(max_iter=2, min_samples_leaf=1),
        ensemble.RandomForestRegressor(2, random_state=0),
    ],
)
def test_a_model_goes_by_what_it_has_learnt(model):
    digests = [digest(model.fit([[0], [x], [9]], [0, 1, 5])) for x in (1, 1, 2)]
    assert digests[0] == digests[1] != digests[2]


def test_a_sparse_matrix_and_the_weights_of_words_are_looked_into():
    words = TfidfVectorizer()
    one, other = (
        (digest(words.fit_transform(texts)), digest(words))
        for texts in (["aa bb", "aa"], ["aa bb", "bb"])
    )
    assert one[0] != other[0] and one[1] != other[1]


def test_groups_go_by_their_table_and_their_keys():
    table = pd.DataFrame({"k": [1, 1], "x": [1, 2], "y": [3, 4]})
    before = digest(groups := table.groupby("k"))
    groups.sum(), groups.x.mean()
    assert digest(groups) == before
    others = [groups[["x"]], table.groupby("x"), table.assign(x=0).groupby("k")]
    assert before not in map(digest, others)


def test_line_ends_do_not_count_in_a_file(tmp_path):
    texts = [b"a,b\n" * 400_000, b"a,b\r\n" * 400_000, b"a,b\n" * 399_999 + b"a,c\n"]
    digests = []
    for number, text in enumerate(texts):
        (path := tmp_path / str(number)).write_bytes(text)
        digests.append(of_file(path, Masker()).digest)
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize(
    ("code", "read"),
    [
        ("a = b; a", "b"),
        ("a += 1", "a"),
        ("for a in b: c = a\nc", "b"),
        ("if a: b = 1\nb", "ab"),
        ("if a: b = 1\nelse: b = 2\nb", "a"),
        ("[a for a in b if c]; a", "abc"),
        ("def f(a, b=c): return a + b + d", "cd"),
        ("import a.b; from x import c; a, c", ""),
        ("a.query('x > @b')", "ab"),
        ("a['b'] = c", "ac"),
        ("g()", "gd"),
        ("h['k']()", "hd"),
    ],
)
def test_a_variable_is_read_only_if_the_code_has_not_set_it_first(code, read):
    namespace = {}
    exec("def g(): return d\nh = {'k': g}", namespace)
    assert names.reach(ast.parse(code), namespace).read == set(read)
