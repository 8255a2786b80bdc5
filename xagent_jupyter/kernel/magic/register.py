"""`%%xagent` and `%xagent`. Loading stays quick, because the first prompt imports the rest."""

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import no_var_expand

from .. import patches
from ..describe import cells
from ..secrets import typed
from . import completion, options, syntax


@no_var_expand
def xagent(line: str, cell: str = "") -> None:
    """Ask the agent. It works on this kernel's variables, and asks before it changes anything.

    %%xagent [options]
    The request, on any number of lines.

    %xagent [options] The request.

    --mode auto|flash|balanced|think   How it works. Auto chooses.
    --approve ask|auto|bypass          Whether its calls wait for you.
    --model NAME                       For example anthropic:claude-sonnet-5-6, or local:
    --background                       Free the kernel while it works.
    --continue                         Add a turn to the last task.
    --attach PATH                      Give it a file. May be repeated.
    --budget USD                       End the run when it has cost this much.
    --max-tokens N                     End the run when it has read and written this many.
    --out VARIABLE                     Keep the answer's text in a variable.
    --fresh                            Ask the model, even if the cell could be replayed.
    --rerun                            Run the recorded code on today's data, with no model.
    """
    from .starting import begin, stopping_on_interrupt

    words, rest = options.split_line(line)
    chosen = vars(options.parse(words))
    background = chosen.pop("background")
    with stopping_on_interrupt():
        handle = begin("\n".join(filter(None, [rest, cell.strip("\r\n")])), **chosen)
        if background and handle.can_work_alone:
            handle.show()
        else:
            handle.wait()


def register(shell: InteractiveShell) -> None:
    shell.register_magic_function(xagent, "line_cell")
    for kind in "line", "cell":
        patches.lasting.callback(shell.magics_manager.magics[kind].pop, "xagent", None)
    transformers = shell.input_transformer_manager
    patches.insert(transformers.cleanup_transforms, syntax.cell_prompt, first=True)
    patches.insert(transformers.token_transformers, syntax.LinePrompt)
    patches.insert(shell.Completer.custom_matchers, completion.complete)
    cells.remember(shell)
    typed.listen(shell)
