"""Each test fails when a library moves a name that `kernel/patches.py` relies on."""

import traceback
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from xagent_jupyter.kernel import patches

PATCHES = "from xagent_jupyter.kernel import patches\nshell = get_ipython()\n"


def test_ipykernel_says_whether_the_front_end_takes_input(kernel):
    kernel.run(PATCHES + "allowed = patches.allows_input(shell.kernel)")
    assert kernel.value("allowed") in (True, False)


def test_every_prompt_of_a_kernel_goes_through_the_wrapper(fresh_kernel):
    kernel = fresh_kernel
    kernel.run(
        PATCHES + "import getpass\n"
        "patches.lasting.close()\n"
        "patches.wrap_prompts(shell, lambda _: lambda *_, password: str(password), None)\n"
        "shell.kernel._allow_stdin = True\n"
        "answers = [input(), getpass.getpass()]"
    )
    assert kernel.value("answers") == ["False", "True"]


def test_displays_and_exit_go_through_their_patches(kernel):
    cell = kernel.run(
        PATCHES + "from IPython.display import clear_output\n"
        "seen = []\n"
        "format = lambda _: lambda value, **_: ({'text/plain': 'formatted'}, {})\n"
        "publish = lambda _: lambda data, **_: seen.append(data['text/plain'])\n"
        "assert shell.ask_exit and shell.display_pub.clear_output\n"
        "with patches.wrapped_display(shell, format, publish), patches.exit_raising(shell):\n"
        "    display(1); clear_output()\n"
        "    try: exit()\n"
        "    except SystemExit: seen.append('exited')"
    )
    assert (kernel.value("seen"), cell.displays) == (["formatted", "exited"], [])


def test_a_kernels_loop_can_be_run_from_inside_itself(fresh_kernel):
    kernel = fresh_kernel
    assert patches.allow_nesting() is None
    kernel.run(
        PATCHES + "import asyncio\n"
        "got = patches.allow_nesting().run_until_complete(asyncio.sleep(0, 'nested'))"
    )
    assert kernel.value("got") == "nested"


def test_a_traceback_shows_kept_source():
    patches.keep_source("<kept>", "1 / 0\n")
    with pytest.raises(ZeroDivisionError) as raised:
        exec(compile("1 / 0", "<kept>", "exec"))
    assert traceback.extract_tb(raised.tb)[-1].line == "1 / 0"


@pytest.mark.parametrize(
    ("dtype", "count"),
    [("int64", 1), ("Int64", 2), ("category", 1), ("datetime64[ns]", 1), ("int64[pyarrow]", 1)],
)
def test_the_buffers_of_each_kind_of_pandas_column_are_found(dtype, count):
    frame = pd.DataFrame({"a": np.arange(3)}).astype(dtype)
    ((parts, _),) = patches.frame_blocks(frame)
    assert len(parts) >= count


def test_a_pandas_table_is_overwritten_in_place():
    frame, content = pd.DataFrame({"a": [1]}), pd.DataFrame({"b": [2, 3]})
    patches.overwrite_frame(frame, content)
    assert frame.equals(content)


HOOKS = """
shell = get_ipython()
def hooks():
    manager = shell.input_transformer_manager
    found = [*manager.cleanup_transforms, *manager.token_transformers]
    found += [*shell.Completer.custom_matchers, shell.kernel._input_request]
    found += [hook for hooks in shell.events.callbacks.values() for hook in hooks]
    return [*found, shell.find_line_magic('xagent'), shell.find_cell_magic('xagent')]
before = hooks()
"""


def test_unloading_undoes_loading_and_the_extension_loads_again(server):
    with closing(server.kernel()) as kernel:
        kernel.run(HOOKS + "%load_ext xagent_jupyter\nloaded = hooks()")
        kernel.run("%unload_ext xagent_jupyter")
        assert kernel.value("[hooks() == before, loaded == before]") == [True, False]
        kernel.run("%load_ext xagent_jupyter\n%reload_ext xagent_jupyter")
        assert kernel.value("len(hooks()) == len(loaded) and all(hooks())")
        assert kernel.value("shell.kernel._input_request.__wrapped__ in before")


def test_a_kernel_with_tasks_goes_on_noting_passwords_after_an_unload(fresh_kernel):
    fresh_kernel.run("from xagent_jupyter.kernel import session\nsession.current();")
    fresh_kernel.run("%unload_ext xagent_jupyter")
    assert fresh_kernel.value("hasattr(get_ipython().kernel._input_request, '__wrapped__')")
