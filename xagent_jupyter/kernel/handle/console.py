"""A run as text, with approvals and questions at the input prompt.

This serves a terminal, and a blocked cell whose page cannot reach the server.
"""

import json
import sys

from ...protocol.kernel.messages import Json


def visible(text: str) -> str:
    """Nothing in an action may hide from the person who approves it, or drive their terminal."""
    return "".join(
        char if char.isprintable() or char in "\n\t" else f"⟨U+{ord(char):04X}⟩" for char in text
    )


def ask(head: Json, approvals: list[Json]) -> Json | None:
    """Put the first thing that waits for the user to them, and return their command."""
    for question in head["questions"]:
        choices = question["choices"]
        print(f"\n{visible(question['text'])}")
        for number, choice in enumerate(choices, 1):
            print(visible(f"  {number}. {choice['label']}  {choice['detail']}".rstrip()))
        while not (text := input("Your answer: ").strip()):
            pass
        numbered = {str(number): choice["value"] for number, choice in enumerate(choices, 1)}
        return {"type": "answer", "id": question["id"], "text": numbered.get(text, text)}
    for call in approvals:
        print(f"\nThe agent wants to use {call['tool']}:")
        for shown in call["shown"] or [{"text": json.dumps(call["arguments"], indent=2)}]:
            print(visible("\n".join(filter(None, [shown.get("label"), shown["text"]]))))
        text = input("Allow? [y]es, [N]o, or a reason to deny: ").strip()
        allow = text.lower() in ("y", "yes")
        reason = None if allow or text.lower() in ("", "n", "no") else text
        return {"type": "decide", "ids": [call["id"]], "allow": allow, "reason": reason}
    return None


class Printer:
    """Prints what is new in a view."""

    def __init__(self) -> None:
        self._printed: dict[object, str] = {}

    def print(self, view: Json) -> None:
        rows = [*view["replies"], *view["calls"]]
        for row in sorted(rows, key=lambda row: row["at"]):
            if "tool" not in row:
                label = row["progress"]["label"] + "\n" if row["progress"] else ""
                self._add((row["id"], label), label)
                self._add(row["id"], row["text"].strip() + "\n" * (not row["streaming"]))
            elif row["started"]:
                lines = (output.get("text", "[…]").rstrip("\n") for output in row["outputs"])
                ending = "\n" * (row["ended"] is not None)
                self._add(row["id"], "\n".join([f"● {row['title']}", *lines]) + ending)

    def _add(self, key: object, text: str) -> None:
        old = self._printed.get(key, "")
        if text.strip() and text.startswith(old) and text != old:
            sys.stdout.write(visible(text[len(old) :]))
            sys.stdout.flush()
            self._printed[key] = text
