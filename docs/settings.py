"""Prints the table of settings.md, from the traits. A test holds the page to it."""

from xagent_jupyter.server.app import XAgent

COMPUTED = "model", "data_dir"  # Their help gives their defaults.

print("| Name | Default | Meaning |\n|---|---|---|")
for name, trait in XAgent.class_own_traits(config=True).items():
    default = None if name in COMPUTED else trait.default()
    print(f"| `{name}` | {'' if default in (None, '') else f'`{default!r}`'} | {trait.help} |")
