"""Scripts for Singular and Macaulay2 that define a ring R and an ideal I in it."""

import json
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from polyideal._algebra.orders import TermOrder
from polyideal._algebra.printing import format_polynomial
from polyideal._algebra.symbolic import FLOAT_DIGITS, Coefficients

# One letter with an optional number is a reserved word in neither system. R and I are the script's own
# names, and Macaulay2 calls its outputs o1, o2 and so on.
_SAFE_NAME = re.compile(r"(?![RI]$|o[0-9])[A-Za-z][0-9]*")
_SINGULAR_ORDERS = {"lex": "lp", "grlex": "Dp", "grevlex": "dp"}
_MACAULAY2_ORDERS = {"lex": "Lex", "grlex": "GLex", "grevlex": "GRevLex"}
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


class Export(NamedTuple):
    """Generators, with what the ring needs. The `remarks` become comments."""

    generators: Sequence[Coefficients]
    names: Sequence[str]
    order: TermOrder
    remarks: Sequence[str]
    modulus: int | None = None

    def to_singular(self) -> str:
        weights = [f"a({', '.join(map(str, row))})" for row in self.order._rows]
        ordering = ", ".join([*weights, _SINGULAR_ORDERS[self.order._named]])
        field = str(self.modulus or 0) if self._is_exact else f"(real, {FLOAT_DIGITS})"
        if self.modulus and self.modulus >= _SINGULAR_PRIME_LIMIT:
            field = f"(integer, {self.modulus})"
        comments, variables, polynomials = self._parts("//")
        return f"{comments}ring R = {field}, ({variables}), ({ordering});\nideal I =\n  {polynomials or 0};\n"

    def to_macaulay2(self) -> str:
        ordering = _MACAULAY2_ORDERS[self.order._named]
        if self.order._rows:  # GLex is not allowed in a list, so its degree is one more row of weights
            rows = [*self.order._rows, *[(1,) * len(self.names)] * (ordering == "GLex")]
            weights = [f"Weights => {{{', '.join(map(str, row))}}}" for row in rows]
            ordering = f"{{{', '.join(weights)}, {ordering.replace('GLex', 'Lex')}}}"
        field = f"ZZ/{self.modulus}" if self.modulus else "QQ" if self._is_exact else "RR"
        comments, variables, polynomials = self._parts("--")
        ring = f"R = {field}[{variables}, MonomialOrder => {ordering}];"
        return f"{comments}{ring}\nI = ideal(\n  {polynomials or '0_R'});\n"

    @property
    def _is_exact(self) -> bool:
        return all(isinstance(value, Fraction) for each in self.generators for value in each.values())

    def _parts(self, sign: str) -> tuple[str, str, str]:
        """The comments, each after this `sign`; the variables from the largest down; the generators."""
        safe, digits = safe_names(self.names), None if self._is_exact else FLOAT_DIGITS
        pairs = zip(self.names, safe, strict=True)
        renamed = [f"{new} is the column {json.dumps(old)}" for old, new in pairs if new != old]
        texts = (format_polynomial(each, safe, key=self.order.key, digits=digits) for each in self.generators)
        # Singular reads an exponent only after a decimal point.
        polynomials = re.sub(r"(?<![\w.])([0-9])(e[+-][0-9])", r"\1.0\2", ",\n  ".join(texts))
        comments = "".join(f"{sign} {line}\n" for line in (*self.remarks, *renamed))
        return comments, ", ".join(safe[column] for column in self.order._ranking), polynomials
