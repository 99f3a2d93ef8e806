"""How the parts of an equation are written in plain text, Unicode, LaTeX and HTML.

Each method takes parts that are already written in the same notation, except `name` and `words`. Those two
take the user's text, and write it so that it is never interpreted.
"""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from html import escape, unescape
from typing import Self

_INDEXED_LETTER = re.compile(r"([A-Za-z])([0-9]*)('*)")  # such as x, x12 or x'
_GREEK = re.compile(  # such as tau, Omega, sigma2 or mu_0
    r"(alpha|beta|[Gg]amma|[Dd]elta|epsilon|zeta|eta|[Tt]heta|iota|kappa|[Ll]ambda|mu|nu|[Xx]i|rho|[Ss]igma|tau"
    r"|[Pp]hi|chi|[Pp]si|[Oo]mega)(?:_?([0-9]+)|_([A-Za-z0-9]+))?('*)"
)
_SUBSCRIPTED_LETTER = re.compile(r"([A-Za-z])_([A-Za-z0-9]{1,3})")  # such as k_a or V_max
_SUPERSCRIPTS = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻", "()")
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

    def with_names(self, texts: Mapping[str, str]) -> Self:
        """The notation in which some names stand for these texts, which are already written in it."""
        other = copy(self)
        other.name = lambda name: texts.get(name) or self.name(name)  # type: ignore[method-assign]
        return other

    def words(self, text: str) -> str:
        return printable(text)

    def derivative(self, name: str, letters: str) -> str:
        """A field's name, with the letters of the axes along which it is differentiated."""
        return self.subscript(self.name(name), letters) if letters else self.name(name)

    def subscript(self, base: str, index: str) -> str:
        return f"{base}_{index}"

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

    def long_exponent(self, exponent: str) -> str:
        return f"({exponent})"

    def comparison(self, sign: str) -> str:
        return sign

    def cases(self, pieces: Sequence[tuple[str, str]], otherwise: str) -> str:
        """Each piece has a value and a condition."""
        return self.brackets(
            "".join(f"{value} if {condition}, " for value, condition in pieces) + f"else {otherwise}"
        )

    def quotient(self, above: Sequence[str], below: Sequence[str]) -> str:
        """The product of the factors `above` over the product of those `below`."""
        divisor = self.times.join(below)
        return self.fraction(self.times.join(above), self.brackets(divisor) if len(below) > 1 else divisor)


def _with_greek_letter(name: str) -> str:
    match = _GREEK.fullmatch(name)
    return unescape(f"&{match[1]};") + name[len(match[1]) :] if match else name


class _Unicode(Notation):
    """For the legends of plots. It needs no formula engine, which could misread a name and cannot wrap."""

    times, minus, pi = "\N{NARROW NO-BREAK SPACE}", "\N{MINUS SIGN}", "π"

    def name(self, name: str) -> str:
        """
        >>> UNICODE.name("tau"), UNICODE.name("Lambda1"), UNICODE.name("taut")
        ('τ', 'Λ1', 'taut')
        """
        return super().name(_with_greek_letter(name))

    def power(self, base: str, exponent: str) -> str:
        is_whole = exponent.strip("(-−)").isdigit()
        return base + exponent.translate(_SUPERSCRIPTS) if is_whole else super().power(base, exponent)

    def scientific(self, mantissa: str, exponent: int) -> str:
        return self.power(f"{mantissa}·10", str(exponent))


class _Latex(Notation):
    times, approximately, ellipsis = r"\,", r"\approx", r"\dots"
    pi, plus_minus = r"\pi", r"\pm"

    def name(self, name: str) -> str:
        r"""
        >>> print(LATEX.name("x"), LATEX.name("x12"), LATEX.name("x'"), LATEX.name("50%_up"))
        x x_{12} x' \mathrm{50\%\_up}
        >>> print(LATEX.name("tau"), LATEX.name("sigma2"), LATEX.name("V_max"))
        {\tau} {\sigma}_{\mathrm{2}} V_{\mathrm{max}}
        """
        if match := _GREEK.fullmatch(name):
            letter, number, word, primes = match.groups()
            index = number or word
            return f"{{\\{letter}}}" + (f"_{{{self.words(index)}}}" if index else "") + primes
        if match := _SUBSCRIPTED_LETTER.fullmatch(name):
            return f"{match[1]}_{{{self.words(match[2])}}}"
        if match := _INDEXED_LETTER.fullmatch(name):
            letter, index, primes = match.groups()
            return letter + (f"_{{{index}}}" if index else "") + primes
        return self.words(name)

    def words(self, text: str) -> str:
        signs = (_LATEX_ESCAPES.get(c, c if c.isascii() else rf"\text{{{c}}}") for c in printable(text))
        return rf"\mathrm{{{''.join(signs)}}}"

    def power(self, base: str, exponent: str) -> str:
        return f"{base}^{{{exponent}}}"

    def subscript(self, base: str, index: str) -> str:
        return f"{{{base}}}_{{{index}}}"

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

    def long_exponent(self, exponent: str) -> str:
        return exponent

    def comparison(self, sign: str) -> str:
        return {"<=": r"\le", ">=": r"\ge", "==": "=", "!=": r"\ne"}.get(sign, sign)

    def cases(self, pieces: Sequence[tuple[str, str]], otherwise: str) -> str:
        lines = "".join(rf"{value} & \text{{if }} {condition} \\ " for value, condition in pieces)
        return rf"\begin{{cases}} {lines}{otherwise} & \text{{otherwise}} \end{{cases}}"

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
        stem = _with_greek_letter(name).rstrip("'")
        primes = self.prime * (len(name) - len(name.rstrip("'")))
        if match := _INDEXED_LETTER.fullmatch(name):
            return f"<i>{match[1]}</i>" + (f"<sub>{match[2]}</sub>" if match[2] else "") + primes
        return stem + primes if stem.isidentifier() else f"<u>{self.words(name)}</u>"

    def words(self, text: str) -> str:
        """MathJax's delimiters cannot span elements, so each gets an element of its own."""
        return escape(printable(text)).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")

    def power(self, base: str, exponent: str) -> str:
        return f"{base}<sup>{exponent}</sup>"

    def subscript(self, base: str, index: str) -> str:
        return f"{base}<sub><i>{index}</i></sub>"

    def scientific(self, mantissa: str, exponent: int) -> str:
        return self.power(f"{mantissa}&middot;10", str(exponent).replace("-", self.minus))

    def call(self, function: str, argument: str) -> str:
        name = function.replace("sqrt", "&radic;")
        return f"|{argument}|" if function == "abs" else super().call(name, argument)

    def long_exponent(self, exponent: str) -> str:
        return exponent

    def comparison(self, sign: str) -> str:
        return escape(sign)


TEXT, UNICODE, LATEX, HTML = Notation(), _Unicode(), _Latex(), _Html()
