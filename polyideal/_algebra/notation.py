"""How the parts of an equation are written in plain text, LaTeX and HTML.

Each method takes parts that are already written in the same notation, except `name` and `words`. Those two
take the user's text, and write it so that it is never interpreted.
"""

import re
from collections.abc import Sequence
from html import escape

_INDEXED_LETTER = re.compile(r"([A-Za-z])([0-9]*)('*)")  # such as x, x12 or x'
_LATEX_ESCAPES = {
    **{sign: "\\" + sign for sign in "_%$&#{} "},
    **{sign: "{" + sign + "}" for sign in "<>+=*,:;'"},
    "-": r"\text{-}",
    "\\": r"{\backslash}",
    "^": r"{\wedge}",
    "~": r"{\sim}",
}


def printable(text: str) -> str:
    """Replace control characters, such as a terminal's escape codes, by spaces."""
    return "".join(sign if sign.isprintable() else " " for sign in text)


class Notation:
    """Plain text. The other notations override what they write differently."""

    times, minus, approximately, ellipsis, prime = "*", "-", "≈", "...", "'"
    pi, plus_minus = "pi", "±"

    def name(self, name: str) -> str:
        """A column's name, in backquotes if it could be misread as part of the formula.

        >>> TEXT.name("größe"), TEXT.name("x'"), TEXT.name("a b")
        ('größe', "x'", '`a b`')
        """
        return name if name.rstrip("'").isidentifier() else f"`{printable(name)}`"

    def words(self, text: str) -> str:
        return printable(text)

    def power(self, base: str, exponent: str) -> str:
        return f"{base}^{exponent}"

    def fraction(self, numerator: str, denominator: str) -> str:
        return f"{numerator}/{denominator}"

    def scientific(self, mantissa: str, exponent: int) -> str:
        return f"{mantissa}e{exponent:+03d}"

    def brackets(self, inside: str) -> str:
        return f"({inside})"

    def call(self, function: str, argument: str) -> str:
        return f"{function}({argument})"

    def fractional_exponent(self, numerator: int, denominator: int) -> str:
        return f"({numerator}/{denominator})"

    def quotient(self, above: Sequence[str], below: Sequence[str]) -> str:
        """The product of the factors `above` over the product of those `below`."""
        divisor = self.times.join(below)
        return self.fraction(self.times.join(above), self.brackets(divisor) if len(below) > 1 else divisor)


class _Latex(Notation):
    times, approximately, ellipsis = r"\,", r"\approx", r"\dots"
    pi, plus_minus = r"\pi", r"\pm"

    def name(self, name: str) -> str:
        r"""
        >>> print(LATEX.name("x"), LATEX.name("x12"), LATEX.name("x'"), LATEX.name("50%_up"))
        x x_{12} x' \mathrm{50\%\_up}
        """
        if match := _INDEXED_LETTER.fullmatch(name):
            letter, index, primes = match.groups()
            return letter + (f"_{{{index}}}" if index else "") + primes
        return self.words(name)

    def words(self, text: str) -> str:
        signs = (_LATEX_ESCAPES.get(c, c if c.isascii() else rf"\text{{{c}}}") for c in printable(text))
        return rf"\mathrm{{{''.join(signs)}}}"

    def power(self, base: str, exponent: str) -> str:
        return f"{base}^{{{exponent}}}"

    def fraction(self, numerator: str, denominator: str) -> str:
        return rf"\frac{{{numerator}}}{{{denominator}}}"

    def scientific(self, mantissa: str, exponent: int) -> str:
        return rf"{mantissa} \cdot 10^{{{exponent}}}"

    def brackets(self, inside: str) -> str:
        return rf"\left({inside}\right)"

    def call(self, function: str, argument: str) -> str:
        if function == "sqrt":
            return rf"\sqrt{{{argument}}}"
        if function == "abs":
            return rf"\left|{argument}\right|"
        return rf"\operatorname{{{function}}}{self.brackets(argument)}"

    def fractional_exponent(self, numerator: int, denominator: int) -> str:
        return f"{numerator}/{denominator}"

    def quotient(self, above: Sequence[str], below: Sequence[str]) -> str:
        """A fraction's bar groups each side, so a side that is one bracket loses it."""

        def side(factors: Sequence[str]) -> str:
            if len(factors) == 1 and factors[0].startswith(r"\left(") and factors[0].endswith(r"\right)"):
                return factors[0].removeprefix(r"\left(").removesuffix(r"\right)")
            return self.times.join(factors)

        return self.fraction(side(above), side(below))


class _Html(Notation):
    """Plain HTML, which every notebook viewer shows and wraps without a formula engine."""

    times, minus, prime = "&#8239;", "&minus;", "&prime;"
    pi, plus_minus = "&pi;", "&plusmn;"

    def name(self, name: str) -> str:
        """A name that could be misread as part of the formula is underlined.

        >>> HTML.name("x1"), HTML.name("<b>")
        ('<i>x</i><sub>1</sub>', '<u>&lt;b&gt;</u>')
        """
        stem = name.rstrip("'")
        primes = self.prime * (len(name) - len(stem))
        if match := _INDEXED_LETTER.fullmatch(name):
            return f"<i>{match[1]}</i>" + (f"<sub>{match[2]}</sub>" if match[2] else "") + primes
        return stem + primes if stem.isidentifier() else f"<u>{self.words(name)}</u>"

    def words(self, text: str) -> str:
        """MathJax's delimiters cannot span elements, so each gets an element of its own."""
        return escape(printable(text)).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")

    def power(self, base: str, exponent: str) -> str:
        return f"{base}<sup>{exponent}</sup>"

    def scientific(self, mantissa: str, exponent: int) -> str:
        return self.power(f"{mantissa}&middot;10", str(exponent).replace("-", self.minus))

    def call(self, function: str, argument: str) -> str:
        return (
            f"|{argument}|"
            if function == "abs"
            else super().call(function.replace("sqrt", "&radic;"), argument)
        )

    def fractional_exponent(self, numerator: int, denominator: int) -> str:
        return f"{numerator}/{denominator}"


TEXT, LATEX, HTML = Notation(), _Latex(), _Html()
