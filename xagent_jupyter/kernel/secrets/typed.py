"""Notes what the user types at a prompt for a password."""

from collections import deque
from collections.abc import Callable
from functools import cache, partial, wraps

from IPython.core.interactiveshell import InteractiveShell

from .. import patches

answers: deque[str] = deque(maxlen=100)


@cache
def listen(shell: InteractiveShell) -> None:
    """Calling this again does nothing, unless the extension has been unloaded since."""
    patches.wrap_prompts(shell, partial(_noting, always=False), partial(_noting, always=True))
    patches.lasting.callback(listen.cache_clear)


def _noting(ask: Callable[..., str], always: bool) -> Callable[..., str]:
    @wraps(ask)
    def asking(*arguments: object, **options: object) -> str:
        # This import waits, since loading the extension has to be quick.
        from ...protocol.secrets.names import asks_for_a_secret

        answer = ask(*arguments, **options)
        if always or options.get("password") or asks_for_a_secret(str(arguments[:1])):
            answers.append(answer)
        return answer

    return asking
