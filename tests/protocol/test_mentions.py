import pytest
from hypothesis import given
from hypothesis import strategies as st

from xagent_jupyter.protocol import mentions, suggestions
from xagent_jupyter.protocol.kernel.state import Column, Variable


@pytest.mark.parametrize(
    ("prompt", "longest"),
    [
        ("Plot @df.", ["df"]),
        ("(@a, @b.c)?", ["a", "b.c"]),
        ("@df's mean isn't 0", ["df"]),
        ('Sum @df."unit price" in @"my data.csv"', ["df.unit price", "my data.csv"]),
        ("Read @../data/q1-2024.csv, in @data/", ["../data/q1-2024.csv", "data/"]),
        ("@df\nWhat is in it?", ["df"]),
        ("Write to ana@df.org, or to a.b+@df.org", []),
        ("Answer as @mean_fare[12.5], or @df.price[3]", []),
        ("Why?\n@cache\n@other(1)\ndef f(x): ...", []),
        ("@df\nclass sizes, please", ["df"]),
        ("Is `@df` like\n```\n@df\n``` or a @ b, or https://x.org/@df?", []),
    ],
)
def test_what_counts_as_a_mention(prompt, longest):
    assert [mention[0] for mention in mentions.find(prompt)] == longest


def test_a_name_needs_no_space_in_a_script_that_has_none():
    (readings,) = mentions.find("この@df.価格を数えて")
    assert readings.index("df.価格") < readings.index("df")
    names = ["sales", "sale", "ales", "売上", "df"]
    assert mentions.words_among(names, "salesを数えて、売上も") == {"sales", "売上"}
    assert mentions.words_among(names, "sales를 세어 줘, dfé") == {"sales"}


@given(st.text(min_size=1, max_size=12), st.sampled_from(["", "df"]))
def test_whatever_is_suggested_is_read_back(name, owner):
    for one in suggestions.of("column", name, owner=owner):
        assert mentions.find(f"Sum {one.text} up")[0][0] == one.name


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("Sum @", ["@df2", "@df"]),
        ("Sum @df", ["@df", "@df2"]),
        ("Sum @df.P", ["@df.price"]),
        ("Sum @df.cost", ['@df."unit cost"']),
        ('Sum @df."unit c', ['@df."unit cost"']),
        ("Ask ana@d", None),
        ("Sum @df and", None),
    ],
)
def test_what_is_suggested(line, offered):
    columns = [Column("price", "int64"), Column("unit cost", "int64"), Column("a\nb", "int64")]
    known = [Variable("df2", "int"), Variable("df", "DataFrame", columns=columns)]
    unfinished = mentions.unfinished(line)
    typed = unfinished and unfinished[1]
    found = unfinished and suggestions.matching(typed, suggestions.of_variables(typed, known))
    assert (found and [one.text for one in found]) == offered
