"""Ties the embedded model's reader to what the kernel and the engine really write."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from xagent_jupyter.engine.context import prompts
from xagent_jupyter.kernel.describe import variables
from xagent_jupyter.models.local.steering.listing import Listing, Variable, listing
from xagent_jupyter.protocol.chat import UserMessage


def told(focus="", **namespace):
    shell = SimpleNamespace(user_ns=namespace, user_ns_hidden={})
    return UserMessage(prompts.scene(variables.scene(shell, focus), 9000), typed=False)


def test_variables_and_their_columns_are_read_back():
    df = pd.DataFrame({"city": ["Oslo"], "km": [1.5]})
    found = listing(
        [told("In df?", pd=pd, numpy=np, df=df, by=df.set_index("city"), km=df.km, n=3)]
    )
    assert found == Listing(
        {
            "df": Variable("pandas DataFrame", ["city", "km"]),
            "by": Variable("pandas DataFrame", ["km"]),
            "n": Variable("int", []),
            "km": Variable("pandas Series", []),
        }
    )
    assert (found.tables, found.names) == (["df", "by"], {"df", "by", "n", "km", "city"})


@pytest.mark.parametrize(
    "values", [[1.5, None], ["a), b (c", "it's (so)"], ["$1,250.50", None], pd.to_datetime([0, 1])]
)
def test_a_column_is_read_back_whatever_its_name_and_content(values):
    names = ["a", " b", "Price (EUR)", "it's", "'\"", "two\nlines", "x: y), z", "größe", 2020]
    frame = pd.concat([pd.DataFrame(dict.fromkeys(names, values))] * 2)
    assert listing([told(df=frame)]).variables["df"].columns == list(map(str, names))


def test_only_the_engines_latest_list_counts():
    old, checklist = told(df=pd.DataFrame()), prompts.new_round(2, 5, ["plot: km (all)"])
    later = [UserMessage(checklist, typed=False), UserMessage(old.text)]
    assert listing([old, told(n=1), *later]).names == {"n"}
    assert listing([old, told()]).names == set()
