"""One page that needs no other file, and can neither run nor fetch anything."""

from html import escape

from .document import Document, is_caption, parser

_HEAD = """<!doctype html>
<html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --line: #8884; --tint: #8881; }
body { font: 16px/1.6 system-ui, sans-serif; max-width: 48rem; margin: 3rem auto; padding: 0 1rem; }
h1, h2, h3, h4 { line-height: 1.25; margin: 1.6em 0 .5em; break-after: avoid; }
img { display: block; max-width: 100%; margin: 1.5rem auto 0; background: white; }
table { border-collapse: collapse; margin: 1rem 0; }
table { font-size: .9em; font-variant-numeric: tabular-nums; }
th, td { padding: .35em .8em; border-bottom: 1px solid var(--line); text-align: left; }
th { border-bottom-width: 2px; background: var(--tint); }
code { font: .9em ui-monospace, monospace; background: var(--tint); padding: .1em .3em; }
pre { background: var(--tint); padding: .8em 1em; overflow-x: auto; line-height: 1.4; }
pre code { background: none; padding: 0; }
blockquote { margin: 1rem 0; padding: 0 1em; border-left: 3px solid var(--line); }
hr { border: 0; border-top: 1px solid var(--line); margin: 2rem 0; }
.caption { font-size: .9em; opacity: .8; margin: 1.5rem 0 -.5rem; }
.caption:has(> em) { text-align: center; margin: -.5rem 0 1.5rem; }
</style>
"""


def write(document: Document) -> bytes:
    for node in document.tree.walk():
        if node.type == "image":
            node.attrs["src"] = document.pictures[str(node.attrs["src"])].uri
        elif is_caption(node):
            node.attrs["class"] = "caption"
    markdown = parser()
    body = markdown.renderer.render(document.tree.to_tokens(), markdown.options, {})
    title = escape(document.title or "Document")
    return f"{_HEAD}<title>{title}</title>\n<body>\n{body}</body>\n</html>\n".encode()
