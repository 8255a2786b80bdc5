import random

import pytest

from xagent_jupyter.models.local.steering.fence import FenceParser


def parse(chunks):
    parser = FenceParser()
    news = [parser.feed(chunk) for chunk in chunks] + [parser.feed("", last=True)]
    prose, code = ("".join(deltas) for deltas in zip(*news, strict=True))
    assert (prose, code) == (parser.prose, parser.code)
    return prose, code, parser.closed


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("It is in `mass`.\n", ("It is in `mass`.", "", False)),
        ("```python\nx = 1\n```", ("", "x = 1", True)),
        ("Look:\n\n```py\nif x:\n    y\n```\nIt is 7.", ("Look:", "if x:\n    y", True)),
        ("```python\na\n```\n```python\nb\n```", ("", "a", True)),
        ("```python\nprint('```')\n```", ("", "print('```')", True)),
        ("```python\nx = (", ("", "x = (", False)),
        ("```python\n```", ("", "", True)),
        ("```sql\nSELECT 1\n```", ("```sql\nSELECT 1\n```", "", False)),
        ("Write ```python\nfirst.", ("Write ```python\nfirst.", "", False)),
    ],
)
def test_a_reply_splits_into_prose_and_its_first_python_block(reply, expected):
    assert parse([reply]) == parse(reply) == expected


def test_any_chunking_gives_the_same_result():
    rng = random.Random(0)
    pieces = ["```python\n", "\n```", "```", "`", "\n", "\r\n", " ", "py", "sql", "x = 1", "é"]
    for _ in range(5000):
        reply = "".join(rng.choices(pieces, k=rng.randint(0, 12)))
        cuts = sorted(rng.choices(range(len(reply) + 1), k=rng.randint(0, 8)))
        chunks = [reply[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        assert parse(chunks) == parse(reply) == parse([reply]), chunks
