"""A Markdown file, with its pictures inside it."""

from .document import Document


def write(document: Document) -> bytes:
    text = document.markdown
    for address, picture in document.pictures.items():
        text = text.replace(f"]({address})", f"]({picture.uri})")
    return text.encode()
