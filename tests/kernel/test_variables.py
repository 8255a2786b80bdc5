import pandas as pd

from xagent_jupyter.kernel.variables import SAMPLE, summary


def test_a_summary_counts_gaps_and_shows_only_the_shape_of_numbers_held_as_text():
    frame = pd.DataFrame({"age": [1, None, None], "pay": ["$1,250.50", "$80", None]})
    assert summary("df", frame).replace("object", "str").partition(": ")[2] == (
        "age (float64, 2 missing), pay (str, 1 missing, numbers as text, shaped like '$9,999.99')"
    )


def test_a_sample_gives_no_count():
    frame = pd.DataFrame({"age": [None, 1.0] * SAMPLE})
    assert summary("df", frame).endswith("age (float64, some missing)")
