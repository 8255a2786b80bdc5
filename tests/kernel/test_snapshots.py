import ast
import copy
import gc
import weakref
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xagent_jupyter.kernel.observe.call import observing
from xagent_jupyter.kernel.undo import dataframes, snapshots
from xagent_jupyter.protocol.kernel.messages import Run

START = """
import collections, numpy as np, pandas as pd
df = pd.DataFrame({'a': [1, 2, 3], 'b': [1.5, None, 3], 's': list('xyz')})
df['c'], df['m'] = df.s.astype('category'), df.a.astype('Int64')
series = df.a * 2
arr = np.array([1.0, np.nan, 3.0]); view = arr[1:]; things = np.array([[1], None], object)
xs = alias = [1, 2]; d = {'k': xs, 'j': [3], 'frame': df.copy()}; pair = (d['j'], 1)
seen = {1, 2}; counts = collections.Counter('aab'); raw = bytearray(b'ab'); n = 1; _own = [1]
class Box:
    def grow(self): self.items.append(n); seen.add(7)
box = Box(); box.items = []
def bump():
    global n
    n += 1
"""
MUTATIONS = """
df.drop(columns='b', inplace=True)
df['x'] = n
df.loc[0, 'a'] = 9
df.loc[1, 's'] = 'q'
df.loc[1, 'm'] = None
df.loc[1, 'c'] = 'x'
df.index.name = 'row'
df.sort_values('a', ascending=False, inplace=True)
df = df.head(2)
del df
other = df
other.iloc[0, 0] = 4
series.name = 'z'
series[0] = 7
arr[0] = 5
view[1] = 8
arr = arr + 1
np.random.shuffle(arr)
things[0].append(2)
things[1] = 3
xs.append(n)
xs.pop()
alias.reverse()
xs = None
xs, d = d, xs
d['k'].append(1)
d['frame']['y'] = 1
d['self'] = d
d.clear()
pair[0].append(4)
seen.discard(1)
counts.update('bc')
raw[0] = 0
box.grow()
box.size = 3
bump()
_own.append(2)
made = [xs]
made[0].append(5)
del made
def bump(): pass
1 / 0
""".strip().splitlines()


class Space:
    """A namespace, with the little of a shell that snapshots use."""

    def __init__(self, code=""):
        self.ast_transformers = []
        self.user_ns, self.user_ns_hidden = {"__name__": "__main__"}, {}
        self.history_manager = SimpleNamespace(input_hist_raw=[])
        self.snapshots = snapshots.of(self)
        self.user(code)

    def user(self, code):
        self.history_manager.input_hist_raw.append(code)
        exec(code, self.user_ns)

    def agent(self, code, run="1"):
        with observing(self, ast.parse(code), Run(code, key=run)), suppress(Exception):
            exec(code, self.user_ns)

    def offer(self, run="1"):
        offer = self.snapshots.offer(run)
        since = {change.name: change.changed_since for change in offer.restores}
        return since, {obstacle.name: obstacle.reason for obstacle in offer.cannot}


def assert_equal(now, then):
    assert type(now) is type(then)
    if isinstance(then, pd.DataFrame):
        pd.testing.assert_frame_equal(now, then)
    elif isinstance(then, pd.Series):
        pd.testing.assert_series_equal(now, then)
    elif isinstance(then, np.ndarray):
        np.testing.assert_array_equal(now, then)
    elif isinstance(then, dict):
        assert list(now) == list(then)
        for key in then:
            assert_equal(now[key], then[key])
    elif type(then).__name__ == "Box":
        assert vars(now) == vars(then)
    else:
        assert now == then


calls = st.lists(st.sampled_from(MUTATIONS), min_size=1, max_size=4).map("\n".join)


@pytest.mark.filterwarnings("ignore:The inplace keyword")
@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(st.lists(calls, min_size=1, max_size=4), min_size=1, max_size=2))
def test_undoing_any_runs_gives_back_the_namespace(runs):
    space = Space(START)
    before = dict(space.user_ns)
    data = before.keys() - {"__builtins__", "collections", "np", "pd"}
    values = copy.deepcopy({name: before[name] for name in data})
    for number, run in enumerate(runs):
        for code in run:
            space.agent(code, str(number))
    for number in reversed(range(len(runs))):
        assert space.offer(str(number))[1] == {}
        assert space.snapshots.restore(str(number), [])[1] == []
    space.user_ns.pop("__warningregistry__", None)
    assert {k: id(v) for k, v in space.user_ns.items()} == {k: id(v) for k, v in before.items()}
    for name in data:
        assert_equal(space.user_ns[name], values[name])


@pytest.mark.parametrize("on_write", [True, False])
def test_a_table_is_restored_with_or_without_copy_on_write(monkeypatch, on_write):
    if not on_write:
        monkeypatch.setattr(dataframes, "copies_on_write", lambda: False)
    space = Space(START)
    space.agent("df.loc[0, 'a'] = 9")
    assert space.offer() == ({"df": False}, {})
    space.snapshots.restore("1", [])
    assert list(space.user_ns["df"].a) == [1, 2, 3]


@pytest.mark.parametrize(
    ("definition", "use"),
    [
        ("f = functools.cache(grow)", "f()"),
        ("f = functools.partial(grow, 1)", "f()"),
        ("def logged(g): return lambda: g()\nf = logged(grow)", "f()"),
        ("class C: f = staticmethod(grow)", "C.f()"),
        ("class C: f = property(grow)\nc = C()", "c.f"),
        ("class C: f = grow\nf = C().f", "f()"),
    ],
)
def test_a_change_by_a_wrapped_function_of_the_notebooks_is_undone(definition, use):
    space = Space(f"import functools\nxs = []\ndef grow(*_): xs.append(1)\n{definition}")
    space.agent(use)
    assert (space.user_ns["xs"], space.offer()) == ([1], ({"xs": False}, {}))
    space.snapshots.restore("1", [])
    assert space.user_ns["xs"] == []


def test_what_was_only_read_is_not_listed():
    space = Space(START)
    space.agent("print(df.groupby('s').a.sum(), arr.sum(), d, box, things); import json; df.head()")
    assert space.offer() == ({}, {})


@pytest.mark.parametrize(
    ("agents", "users", "name"),
    [
        ("df['x'] = 1", "df.loc[0, 'a'] = 5", "df"),
        ("arr[0] = 2", "view[0] = 5", "arr"),
        ("d['j'].append(1)", "pair[0].append(2)", "d"),
        ("n = 2.5", "n = 3.5; n = n + 1", "n"),
        ("del n", "n = 4", "n"),
        ("it = iter(xs)", "next(it)", "it"),
    ],
)
def test_a_later_change_is_noticed_and_stays_noticed(agents, users, name):
    space = Space(START)
    space.agent(agents)
    assert space.offer()[0] == {name: False}
    space.user(users)
    assert space.offer()[0] == {name: True}
    space.agent(f"{name}")
    assert space.offer()[0] == {name: True}


def test_runs_that_interleave_see_each_others_changes():
    space = Space("xs = []")
    for run in "121":
        space.agent("xs.append(1)", run)
    assert space.offer("1")[0] == space.offer("2")[0] == {"xs": True}


def test_rebinding_back_leaves_the_users_change_to_the_old_object():
    space = Space("xs = alias = [1]")
    space.agent("xs = None")
    space.user("alias.append(2)")
    space.snapshots.restore("1", [])
    assert space.user_ns["xs"] == [1, 2]


def test_no_code_of_an_unknown_object_runs():
    touched = []

    class Lazy:
        def __getattribute__(self, name):
            touched.append(name)

        __len__ = __iter__ = __sizeof__ = __hash__ = __bool__ = lambda self: touched.append("used")

    space = Space()
    space.user_ns |= {"lazy": Lazy(), "held": [Lazy()]}
    space.agent("held.append(lazy); lazy = 1")
    assert space.offer()[0] == {"lazy": False, "held": False}
    assert touched == []


def test_the_oldest_snapshots_go_when_the_budget_is_spent(monkeypatch):
    monkeypatch.setenv("XAGENT_UNDO_MIB", "4")
    space = Space(
        "import numpy as np, pandas as pd\n"
        "a, b, huge = (np.zeros(mib << 17) for mib in (3, 3, 5))\n"
        "wide = pd.DataFrame({'v': np.zeros(5 << 17)})"
    )
    oldest = weakref.ref(space.user_ns["a"])
    space.agent("del a; small = 1", "1")
    space.agent("b = None; del huge; wide['w'] = wide.v > 0", "2")
    gc.collect()
    assert oldest() is None
    assert space.offer("1") == ({"small": False}, {"a": snapshots.EVICTED})
    # The table is over the budget, but its snapshot shares its memory.
    assert space.offer("2") == ({"b": False, "wide": False}, {"huge": snapshots.TOO_LARGE})
