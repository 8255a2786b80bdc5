"""The code that Keep the code writes for a change of files. It gives the same bytes as the tool."""

import re

_START = """\
import pathlib
"""
_WRITE = """
_file = pathlib.Path({path!r}).expanduser()
_file.parent.mkdir(parents=True, exist_ok=True)
_file.write_bytes({content!r}.encode());
"""
# This follows `editing.edit`.
_EDIT = r"""import re

_file = pathlib.Path({path!r}).expanduser()
_old = {old!r}
_new = {new!r}

# The file keeps its encoding and its line ends, and an edit is not made twice.
_data, _break = _file.read_bytes(), r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"
_encoding = {{b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}}.get(_data[:2], "utf-8")
_text = _data.decode(_encoding, "surrogateescape")
_found = re.search(_break.join(map(re.escape, _old.split("\n"))), _text)
if _found and not (_old in _new and _new in re.sub(_break, "\n", _text)):
    _before, _after = _text[: _found.start()], _text[_found.end() :]
    _ends = re.findall(_break, _found[0]) or re.findall(_break, _after + " " + _text + " \n")[:1]
    _new = re.sub("\n", lambda _: _ends.pop(0) if _ends[1:] else _ends[0], _new)
    _file.write_bytes((_before + _new + _after).encode(_encoding, "surrogateescape"))
else:
    print(_file, "was left as it is: it has the edit already, or lacks the old text.")
"""


def writing(files: dict[str, str]) -> str:
    """`files` has the content for each path."""
    return _START + "".join(_WRITE.format(path=path, content=text) for path, text in files.items())


def replacing(path: str, old: str, new: str) -> str:
    old, new = (re.sub(r"\r\n?", "\n", text) for text in (old, new))
    return _START + _EDIT.format(path=path, old=old, new=new)
