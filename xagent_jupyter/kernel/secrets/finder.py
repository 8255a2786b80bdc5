"""All that a kernel knows of its secrets."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

from IPython.core.interactiveshell import InteractiveShell

from ...disk.fingerprints import short
from ...protocol.kernel.state import Hidden
from ...protocol.secrets import MASK, Masker
from ...protocol.secrets.shapes import secrets_of
from ...protocol.secrets.values import is_ordinary
from ..describe import cells
from . import objects, typed
from .code import Code

VARIABLES = 5000
_HISTORY = re.compile(r"_+|_i+|_i?\d+|_[iod]h|In|Out|__\w+__")
_secrets_of = lru_cache(objects.OBJECTS)(secrets_of)


class Finder:
    def __init__(self) -> None:
        self.masker = Masker()
        # These secrets, by name, are words too ordinary to be masked everywhere.
        self._ordinary: dict[str, set[str]] = {}
        self._masked_sources: dict[str, str] = {}

    def values(self) -> list[str]:
        """The server is told these after every cell, so this does not search the variables."""
        self._glance()
        return sorted({*self.masker.known.of("kernel"), *self.masker.known.of("text")})

    def _glance(self) -> None:
        self._learn(os.environ.items())
        self.masker.learn(list(typed.answers), "kernel")

    def look(self, shell: InteractiveShell) -> None:
        """Search the variables, and the cells that have run since the last look."""
        self._glance()
        while cells.unread:
            source, left = cells.unread.popleft()
            if (masked := self.read(shell, source).masked()) != source:
                self._masked_sources[source] = masked
            self.look_into(left)
        hidden = shell.user_ns_hidden
        self.look_into(
            (name, value)
            for name, value in list(shell.user_ns.items())[: -VARIABLES - 1 : -1]
            if type(name) is str and not _HISTORY.fullmatch(name)
            if not (name in hidden and hidden[name] is value)
        )

    def read(self, shell: InteractiveShell, source: str) -> Code:
        code = Code(source, shell.user_ns)
        self.masker.learn(code.secrets, "kernel")
        self.masker.notice(source)
        return code

    def look_into(self, variables: Iterable[tuple[str, object]]) -> None:
        self._learn(objects.strings(variables))

    def _learn(self, strings: Iterable[tuple[str, str]]) -> None:
        answers = set(typed.answers)
        for name, value in strings:
            found = [value] if value in answers else _secrets_of(name, value)
            self.masker.learn(found, "kernel")
            if found and is_ordinary(value) and len(value) > 2:
                words = self._ordinary.setdefault(name, set())
                words.update([value][: objects.ENTRIES - len(words)])

    def holds_one(self, name: str, value: object) -> bool:
        strings = objects.strings([(name, value)])
        return any(_secrets_of(*pair) or self.masker.known.find(pair[1]) for pair in strings)

    def masked_value(self, text: str) -> str:
        """Mask a value that is shown unasked. It may be a copy of any ordinary secret."""
        return self.hiding(" ".join(self._ordinary), typed_too=True)(self.masker.mask(text))

    def masked_source(self, source: str) -> str:
        return self._masked_sources.get(source, source)

    def hidden(self) -> dict[str, Hidden]:
        """How to show each cell that has been run and has to do with a secret, by its digest."""
        found = {}
        for source, error in (
            cells.all_ran() if self._ordinary or self._masked_sources or typed.answers else ()
        ):
            names = self._ordinary.keys() & set(re.findall(r"\w+", source))
            shows = bool(names) or self.hiding(source, typed_too=True)(error) != error
            if shows or source in self._masked_sources:
                found[short(source.strip())] = Hidden(self.masked_source(source), shows)
        return found

    def hiding(self, code: str, typed_too: bool = False) -> Callable[[str], str]:
        """Return a masker of this code's output, for the ordinary secrets that the code names.

        So print(password) shows no "postgres", and the word stays readable anywhere else.
        """
        names = self._ordinary.keys() & set(re.findall(r"\w+", code))
        words = {word for name in names for word in tuple(self._ordinary[name])}
        words |= {word for word in list(typed.answers) if typed_too and len(word) > 2}
        return hiding(words)


def hiding(words: Iterable[str]) -> Callable[[str], str]:
    choices = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    if not choices:
        return str
    pattern = re.compile(rf"{re.escape(MASK)}|(?<!\w)(?:{choices})(?!\w)")
    return lambda text: pattern.sub(MASK, text)


@cache
def current() -> Finder:
    return Finder()
