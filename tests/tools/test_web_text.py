import threading

import pytest

from xagent_jupyter.protocol import limits
from xagent_jupyter.tools.web.content import text_of
from xagent_jupyter.tools.web.markdown import from_html
from xagent_jupyter.tools.web.parsing import Stopped

PAGE = """<!doctype html><html><head><title>Rates</title><style>p {color: red}</style>
<script>alert("<p>no</p>")</script><body>
<header><a href="/">Home</a></header><nav>Menu</nav><div role="navigation">More</div>
<h2>By <em>year</em><a href="#y">¶</a></h2><!-- A comment. -->
<p>See   <a href="../notes?a=1&amp;b=2">the notes</a>, or <a href="javascript:x()">this</a>.
<p>Call <code>rate()</code> for 10<sup>3</sup>.<b hidden>No.</b><i style="display: none">No.</i>
<ol start=3><li>One<ul><li>Inner<li>Next</ul><li>Two<pre>if a:\n\n\tb</pre></ol>
<table><caption>Rates</caption><tr><th>Year<th colspan=2>Rate
<tr><td rowspan=2>2024<td>1|2<td>3<tr><td>4<br>5<td>6</table>
<pre><code class="language-python"><span>def</span> f():
    return "```" &lt; 1</code></pre>
<blockquote><p>Said.<p><img src="a.png" alt="A chart"></blockquote><footer>Legal</footer>"""
TEXT = """# Rates

## By year

See [the notes](https://a.com/notes?a=1&b=2), or this.

Call `rate()` for 10^3.

3. One
   - Inner
   - Next
4. Two
   ```
   if a:
   \n   \tb
   ```

Rates

| Year | Rate | Rate |
| --- | --- | --- |
| 2024 | 1\\|2 | 3 |
| 2024 | 4 5 | 6 |

````python
def f():
    return "```" < 1
````

> Said.
> \n> [Image: A chart]"""


def read(html):
    return from_html(html, "https://a.com/docs/page", threading.Event())


def test_a_page_keeps_its_content_and_loses_the_rest():
    assert read(PAGE) == TEXT


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<div>Side</div><main hidden>Old</main><main><h1>Main</h1></main>", "# Main"),
        ("<main></main><p>Outside", "Outside"),
        ("<base href='//b.com/x/'><a href=y>Y</a>", "[Y](https://b.com/x/y)"),
        ("<table><tr><td>Layout<table><tr><td>A</table></table>", "Layout\n\n| A |\n| --- |"),
        ("<article><header>By Ana</header></article>", "By Ana"),
        ("<![odd]>Text<![if IE]>", "Text"),
        ("<?xml version='1.0'?><p>Text", "Text"),
        ("<a href='http://['>Text</a>", "Text"),
        ("<div><b>" * 5000 + "Deep", "Deep"),
        ("<ul><li><blockquote>" * 2000 + "</ul>", ""),
    ],
    ids=range(10),
)
@pytest.mark.filterwarnings("ignore::bs4.UnusualUsageWarning")
def test_odd_pages_are_read(html, text):
    assert read(html) == text


def test_a_long_table_without_end_tags_keeps_its_rows():
    assert read("<table>" + "<tr><td>1<td>2" * 1000).count("| 1 | 2 |") == 1000


@pytest.mark.parametrize(
    "html",
    [
        f"<base href='/{'a' * 100_000}/'>" + "<a href=b>b</a>" * 5000,
        f"<table><tr><td colspan=999 rowspan=99999>{'a' * 10_000}" + "<tr>" * 5000,
    ],
    ids=["links", "spans"],
)
def test_a_small_page_cannot_grow_without_bound(html):
    assert len(read(html)) < 2 * limits.FETCH_BYTES


def test_the_work_on_a_page_can_be_stopped():
    (stop := threading.Event()).set()
    with pytest.raises(Stopped):
        from_html(PAGE, "https://a.com/", stop)


@pytest.mark.parametrize(
    ("text", "encoding", "label"),
    [
        ("café €", "utf-8", None),
        ("café €", "cp1252", None),
        ("café €", "cp1252", "ISO-8859-1"),
        ("café €", "utf-8-sig", "latin-1"),
        ("café €", "utf-16", None),
        ("café €", "utf-8", "nonsense"),
        ("café €", "utf-8", "zlib"),
        ("café \\ud800", "utf-8", "unicode_escape"),
        ("日本語", "shift_jis", "Shift_JIS"),
        ("<meta charset=koi8-r>Привет", "koi8-r", None),
        ("<meta charset=koi8-r>Привет", "utf-8", "utf-8"),
        ("<meta charset=utf-16>é", "utf-8", None),
    ],
)
def test_the_encoding_is_found(text, encoding, label):
    assert text_of(text.encode(encoding), "text/html", label) == text


@pytest.mark.parametrize(
    ("body", "kind"), [(b"a", "image/png"), (b"PK\3\4\0", ""), (b"%PDF-1.7", "text/plain")]
)
def test_what_is_not_text_is_not_decoded(body, kind):
    assert text_of(body, kind, None) is None
