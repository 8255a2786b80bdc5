"""Tab completion for the magic's options."""

import re
from typing import TYPE_CHECKING

from . import options

if TYPE_CHECKING:
    from IPython.core.completer import CompletionContext

_LINE = re.compile(r"\s*%%?xagent\s+(.*)")


def complete(context: "CompletionContext") -> dict[str, object]:
    # The completer is slow to import, so that waits until Tab is first pressed.
    from IPython.core.completer import SimpleCompletion

    typed = _LINE.fullmatch(context.text_until_cursor)
    before, _, word = (typed[1] if typed else "").rpartition(" ")
    words, prompt = options.split_line(before)
    if words and words[-1] in options.VALUED:
        offers = options.VALUED[words[-1]]
    else:
        offers = [*options.VALUED, *options.SWITCHES] if word.startswith("-") else []
    found = [offer for offer in offers if offer.startswith(word)] if typed and not prompt else []
    return {
        "completions": [SimpleCompletion(offer, type="param") for offer in found],
        "matched_fragment": word,
        "suppress": bool(found),  # Otherwise variables and files are IPython's to complete.
    }


complete.matcher_api_version = 2  # type: ignore[attr-defined]
complete.matcher_priority = 100  # type: ignore[attr-defined]
