"""Writes the card's TypeScript types from the Python ones. Run it after changing one of those."""

import json
from pathlib import Path
from typing import Any

from msgspec import inspect

from xagent_jupyter.protocol import answers, commands, events, rows, states, suggestions, undo
from xagent_jupyter.tools.notebook.copies import Edit

TARGET = Path(__file__).parents[1] / "src/protocol/types.ts"
HEADER = "// Generated from xagent_jupyter by scripts/generate_types.py. Do not edit."

RECEIVED = [rows.View, rows.Settings, undo.Offer, undo.Result]
RECEIVED += [answers.TaskRow, answers.Served, answers.Presence, Edit, suggestions.Suggestion]
# In what the card sends, it may leave out any field that has a default.
SENT = [commands.Command, commands.SettingsChange]
# An alias does not know its own name at run time. One that is not listed here is written out.
ALIASES = {
    "State": states.State,
    "Outcome": states.Outcome,
    "StepStatus": states.StepStatus,
    "CallStatus": events.CallStatus,
    "Mode": commands.Mode,
    "Approve": commands.Approve,
    "Delivery": commands.Delivery,
    "Output": rows.Output,
    "Command": commands.Command,
}
SCALARS: dict[type[inspect.Type], str] = {
    inspect.AnyType: "unknown",
    inspect.NoneType: "null",
    inspect.BoolType: "boolean",
    inspect.IntType: "number",
    inspect.FloatType: "number",
    inspect.StrType: "string",
}


class Writer:
    """Spells types in TypeScript, and collects a declaration for each class that it meets."""

    def __init__(self) -> None:
        self.declarations: dict[str, str] = {}
        self._aliases = [(name, inspect.type_info(alias)) for name, alias in ALIASES.items()]

    def spell(self, node: inspect.Type, sent: bool) -> str:
        for name, alias in self._aliases:
            if node == alias:
                return self._declare(name, f"type {name} = {self._spell_out(node, sent)};")
        return self._spell_out(node, sent)

    def _spell_out(self, node: inspect.Type, sent: bool) -> str:
        match node:
            case inspect.LiteralType(values):
                return " | ".join(map(json.dumps, values))
            case inspect.UnionType(members):
                return " | ".join(self.spell(member, sent) for member in members)
            case inspect.ListType(item):
                spelled = self.spell(item, sent)
                return f"({spelled})[]" if " | " in spelled else f"{spelled}[]"
            case inspect.DictType(_, value):
                return f"Record<string, {self.spell(value, sent)}>"
            case inspect.TypedDictType() | inspect.StructType(array_like=False):
                name = _name(node.cls)
                fields = "".join(f"  {field};\n" for field in self._fields(node, sent))
                return self._declare(name, f"interface {name} {{\n{fields}}}")
        return SCALARS[type(node)]

    def _fields(self, node: inspect.TypedDictType | inspect.StructType, sent: bool) -> list[str]:
        fields, may_lack = [], True
        if isinstance(node, inspect.StructType):
            may_lack = sent or node.cls.__struct_config__.omit_defaults
            if node.tag:
                fields.append(f"{node.tag_field}: {json.dumps(node.tag)}")
        for field in sorted(node.fields, key=lambda field: field.name):
            mark = "?" if may_lack and not field.required else ""
            fields.append(f"{field.encode_name}{mark}: {self.spell(field.type, sent)}")
        return fields

    def _declare(self, name: str, declaration: str) -> str:
        if self.declarations.setdefault(name, declaration) != declaration:
            raise ValueError(f"Two different types are both named {name}.")
        return name


def _name(cls: type[Any]) -> str:
    """Names such as `Item` and `Change` are clear only inside `undo`, so they get a prefix."""
    return f"Undo{cls.__name__}" if cls.__module__ == undo.__name__ else cls.__name__


def typescript() -> str:
    writer = Writer()
    for root in *RECEIVED, *SENT:
        writer.spell(inspect.type_info(root), sent=root in SENT)
    return "\n\nexport ".join([HEADER, *writer.declarations.values()]) + "\n"


if __name__ == "__main__":
    TARGET.write_text(typescript(), newline="\n")
