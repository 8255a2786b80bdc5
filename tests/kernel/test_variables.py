from types import SimpleNamespace

import pandas as pd

from xagent_jupyter.kernel.describe.variables import SAMPLE, describe, kernel_state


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
