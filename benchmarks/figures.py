"""How long it takes to trace an answer's figures, and how often the result is right.

python -m benchmarks.figures FOLDER also runs `figures.toml` on the DABench tables in that folder.
"""

import io
import random
import re
import sys
import time
import tomllib
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

from xagent_jupyter.protocol import figures, limits
from xagent_jupyter.protocol.figures import Source

LABEL = re.compile(r"\{([\d-]+)\|([^}]+)\}")
SEEDS = 20


def sources_of(case, folder):
    import pandas

    names, sources = {"pd": pandas, "df": pandas.read_csv(folder / case["table"])}, []
    for number, code in enumerate(case["calls"], 1):
        with redirect_stdout(io.StringIO()) as printed:
            exec(code, names)
        sources += (
            Source("code", code, str(number)),
            Source("output", printed.getvalue(), str(number)),
        )
    return sources


def verdicts(labelled, sources):
    """Each figure's label, its text and what was found for it. Then the same for other digits."""
    answer, labels = "", []
    for text, label, figure in re.findall(rf"(?s)(.*?)(?:{LABEL.pattern}|\Z)", labelled):
        answer += text
        labels += [(label, figure, len(answer))] if label else []
        answer += figure
    found = figures.find(answer, sources)
    for label, text, start in labels:
        inside = [figure for figure in found if start <= figure.start < start + len(text)]
        found = [figure for figure in found if figure not in inside]
        yield label, text, next(iter(inside), None)
    yield from (("", figure.text, figure) for figure in found)


def falsified(match, chance):
    """A true figure with its last two significant digits moved by 3 to 30."""
    places = [m.start() for m in re.finditer(r"\d", match[2].rstrip("0") or "0")][-2:]
    old, characters = int("".join(match[2][at] for at in places)), list(match[2])
    least = 10 ** (len(places) - 1)
    new = chance.choice([n for n in range(least, 10 * least) if 3 <= abs(n - old) <= 30])
    for at, digit in zip(places, str(new), strict=True):
        characters[at] = digit
    return f"{{-|{''.join(characters)}}}"


def outcome(label, figure):
    if not figure or not figure.source:
        return "marked" if figure else "left plain"
    return "linked" if figure.call in label else "linked wrongly"


def accuracy(name, cases, folder):
    counts = {kind: Counter() for kind in ("true", "not computed", "falsified", "no figure")}
    for case in cases:
        sources = sources_of(case, folder)
        for label, text, figure in verdicts(case["answer"], sources):
            kind = {"-": "not computed", "": "no figure"}.get(label, "true")
            counts[kind][result := outcome(label, figure)] += 1
            if (kind, result) not in (("true", "linked"), ("not computed", "marked")):
                print(f"    {kind}, {result}: {text}  {figure.line[:70] if figure else ''}")
        for chance in map(random.Random, range(SEEDS)):
            wrong = LABEL.sub(
                lambda m, chance=chance: m[2] if m[1] == "-" else falsified(m, chance),
                case["answer"],
            )
            found = verdicts(wrong, sources)
            counts["falsified"].update(outcome(label, f) for label, _, f in found if label)
    for kind, count in counts.items():
        print(f"  {name}, {kind}: {count.total()}, of which {dict(count.most_common())}")


def speed():
    chance = random.Random(0)
    rows = (f"{n} {chance.random() * 1000:.3f} {chance.randrange(10**6)}\n" for n in range(30_000))
    table = "".join(rows)[: limits.KEPT_CHARACTERS]
    answer = " ".join(f"It is {chance.random() * 1000:.2f}." for _ in range(30))
    for calls, size in (4, 4000), (40, 4000), (400, 4000), (4, len(table)), (400, len(table)):
        sources = [Source("output", table[:size]) for _ in range(calls)]
        seconds = []
        for _ in range(2):
            start = time.process_time()
            figures.find(answer, sources)
            seconds.append(f"{(time.process_time() - start) * 1000:.0f} ms")
        print(f"  {calls} calls of {size:,} characters: {', and for a follow-up '.join(seconds)}")


def main():
    speed()


if __name__ == "__main__":
    sets = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    for folder in sys.argv[1:2]:
        for name, cases in sets.items():
            accuracy(name, cases, Path(folder))
    main()
