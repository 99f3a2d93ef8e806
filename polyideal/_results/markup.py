"""Text and equations as plain HTML, which every notebook viewer shows and wraps without a formula engine."""

import re
from html import escape

_TOKEN = re.compile(
    r"`(?P<quoted>[^`]*)`|(?P<number>[\d.]+)e(?P<power>[+-]\d+)|\^(?P<exponent>\d+)"
    r"|(?P<letter>[A-Za-z])(?P<index>\d*)(?!\w)|(?P<word>[^\W\d]\w*)|(?P<other>.)"
)
_SIGNS = {"*": "&#8239;", "-": "&minus;", "'": "&prime;"}


def html_text(text: str) -> str:
    """Text that neither the browser nor MathJax interprets: a formula's delimiters cannot span elements."""
    return escape(text).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def html_paragraph(text: str) -> str:
    return f'<div style="margin: 0.3em 0">{html_text(text)}</div>'


def html_equation(text: str) -> str:
    """Typeset an equation from its plain text."""
    style = "margin: 0.3em 0 0.3em 3em; text-indent: -1.5em; font: 1.25em 'STIX Two Text', Cambria, serif"
    return f'<div style="{style}">{_TOKEN.sub(_typeset, text)}</div>'


def _typeset(token: re.Match[str]) -> str:
    """
    >>> _TOKEN.sub(_typeset, "x1^2 - 5e-05*`<b>`")
    '<i>x</i><sub>1</sub><sup>2</sup> &minus; 5&middot;10<sup>&minus;5</sup>&#8239;<u>&lt;b&gt;</u>'
    """
    if token["quoted"] is not None:
        return f"<u>{html_text(token['quoted'])}</u>"
    if token["number"]:
        return f"{token['number']}&middot;10<sup>{str(int(token['power'])).replace('-', _SIGNS['-'])}</sup>"
    if token["exponent"]:
        return f"<sup>{token['exponent']}</sup>"
    if token["letter"]:
        return f"<i>{token['letter']}</i>" + (f"<sub>{token['index']}</sub>" if token["index"] else "")
    return _SIGNS.get(token[0]) or html_text(token[0])
