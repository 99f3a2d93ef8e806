"""Scripts for Singular and Macaulay2 that define a ring R and an ideal I in it."""

import json
import re
from collections.abc import Sequence
from fractions import Fraction

from polyideal._algebra.orders import TermOrder
from polyideal._algebra.printing import format_polynomial
from polyideal._algebra.symbolic import Coefficients

# One letter with an optional number is a reserved word in neither system. R and I are the script's own
# names, and Macaulay2 calls its outputs o1, o2 and so on.
_SAFE_NAME = re.compile(r"(?![RI]$|o[0-9])[A-Za-z][0-9]*")
_SINGULAR_ORDERS = {"lex": "lp", "grlex": "Dp", "grevlex": "dp"}
_MACAULAY2_ORDERS = {"lex": "Lex", "grlex": "GLex", "grevlex": "GRevLex"}
_FLOAT_DIGITS = 17
_SINGULAR_PRIME_LIMIT = 2**31  # Singular would replace a larger characteristic by another prime


def safe_names(names: Sequence[str]) -> list[str]:
    """Distinct identifiers that both systems accept.

    >>> safe_names(["x", "body mass", "body_mass", "ring", "I", "α"])
    ['x', 'vBodyMass', 'vBodyMass2', 'vRing', 'vI', 'vColumn']
    """
    safe: dict[str, None] = {}
    for name in names:
        words = re.findall(r"[A-Za-z][A-Za-z0-9]*|(?<=[^0-9])[0-9]+", name)
        stem = "".join(word[0].upper() + word[1:] for word in words)
        stem = name if _SAFE_NAME.fullmatch(name) else "v" + (stem if stem[:1].isalpha() else "Column" + stem)
        identifier, number = stem, 1
        while identifier in safe:
            number += 1
            identifier = f"{stem}{number}"
        safe[identifier] = None
    return list(safe)


def singular_script(
    generators: Sequence[Coefficients],
    names: Sequence[str],
    order: TermOrder,
    remarks: Sequence[str],
    modulus: int | None = None,
) -> str:
    comments, variables, polynomials, exact = _parts(generators, names, order, remarks)
    weights = [f"a({', '.join(map(str, row))})" for row in order._rows]
    ordering = ", ".join([*weights, _SINGULAR_ORDERS[order._named]])
    field = str(modulus or 0) if exact else f"(real, {_FLOAT_DIGITS})"
    if modulus and modulus >= _SINGULAR_PRIME_LIMIT:
        field = f"(integer, {modulus})"
    ring = f"ring R = {field}, ({variables}), ({ordering});"
    return "\n".join([*(f"// {line}" for line in comments), ring, f"ideal I =\n  {polynomials or 0};\n"])


def macaulay2_script(
    generators: Sequence[Coefficients],
    names: Sequence[str],
    order: TermOrder,
    remarks: Sequence[str],
    modulus: int | None = None,
) -> str:
    comments, variables, polynomials, exact = _parts(generators, names, order, remarks)
    ordering = _MACAULAY2_ORDERS[order._named]
    if order._rows:  # GLex is not allowed in a list, so its degree is one more row of weights
        rows = [*order._rows, *[(1,) * len(names)] * (order._named == "grlex")]
        weights = [f"Weights => {{{', '.join(map(str, row))}}}" for row in rows]
        ordering = f"{{{', '.join(weights)}, {ordering.replace('GLex', 'Lex')}}}"
    field = f"ZZ/{modulus}" if modulus else "QQ" if exact else "RR"
    ring = f"R = {field}[{variables}, MonomialOrder => {ordering}];"
    return "\n".join(
        [*(f"-- {line}" for line in comments), ring, f"I = ideal(\n  {polynomials or '0_R'});\n"]
    )


def _parts(
    generators: Sequence[Coefficients], names: Sequence[str], order: TermOrder, remarks: Sequence[str]
) -> tuple[list[str], str, str, bool]:
    """The comments, the variables from the largest down, the generators, and whether those are exact."""
    safe = safe_names(names)
    renamed = [
        f"{new} is the column {json.dumps(old)}" for old, new in zip(names, safe, strict=True) if new != old
    ]
    exact = all(isinstance(value, Fraction) for generator in generators for value in generator.values())
    digits = None if exact else _FLOAT_DIGITS
    texts = (format_polynomial(generator, safe, key=order.key, digits=digits) for generator in generators)
    # Singular reads an exponent only after a decimal point.
    polynomials = re.sub(r"(?<![\w.])([0-9])(e[+-][0-9])", r"\1.0\2", ",\n  ".join(texts))
    return [*remarks, *renamed], ", ".join(safe[column] for column in order._ranking), polynomials, exact
