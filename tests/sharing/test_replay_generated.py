"""Set XAGENT_CASES to try more runs, and XAGENT_FIRST_CASE to try others."""

import os

import pytest
from support.generated_runs import check


@pytest.mark.timeout(0)
def test_the_verdict_is_right_both_ways_and_undo_restores_all(model, record):
    notebook = record()
    first, cases = (
        int(os.environ.get(n, d)) for n, d in [("XAGENT_FIRST_CASE", 0), ("XAGENT_CASES", 25)]
    )
    differing = sum(check(seed, model, notebook) for seed in range(first, first + cases))
    print(f"{cases} runs, of which {differing} had a changed input")
    assert 0 < differing < cases
