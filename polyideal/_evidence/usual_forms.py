"""The usual forms: the curves and factors that scientists expect. No form is favoured anywhere else.

They share a stated part of the prior, they are starts for the searches, and a result can name one. A form
counts for a whole expression, and one with a single term also as a factor of any term.

In the table, x and y are columns, and the other letters are constants:

    a, b, d   sizes of either sign      k   a rate of either sign        r, s   positive rates
    K         a positive value of x     m   a place in the range of x    w      a width
    c         a positive number         n   any exponent
"""

import ast
import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import permutations, product
from typing import Any, NamedTuple

from polyideal._algebra.expressions import Call, Product, Sum, all_powers, reduced, variables


class UsualForm(NamedTuple):
    name: str
    weight: float  # its chance among the usual forms is in proportion to this
    formula: str
    spellings: tuple[str, ...] = ()  # the same curves, as a search writes them

    @property
    def price(self) -> float:
        """Of naming it among the usual forms."""
        return math.log(sum(form.weight for form in USUAL_FORMS) / self.weight)

    @property
    def letters(self) -> list[str]:
        """Its constants."""
        return sorted(_letters(self.formula) - set("xy"))

    @property
    def columns(self) -> int:
        return len(_letters(self.formula) & set("xy"))

    def expression(self, constants: Mapping[str, Any], columns: Sequence[int] = (0, 1)) -> Sum:
        """The form in these columns. Constants other than n may be arrays, which broadcast with the rows."""
        return _tree(_parsed(self.formula), constants, columns)


USUAL_FORMS = (
    UsualForm("line", 50, "a + b*x"),
    UsualForm("parabola", 4, "a + b*x + d*x**2"),
    UsualForm("broken line", 8, "a + b*x + d*abs(x - m)", ("a + b*x + d*abs(1 + k*x)",)),
    UsualForm("power law", 10, "a*x**n"),
    UsualForm("logarithm", 8, "a + b*log(x)", ("a*log(r*x)", "a*log(K/x)")),
    UsualForm("exponential", 10, "a*exp(k*x)"),
    UsualForm("exponential with an offset", 4, "a + b*exp(k*x)"),
    UsualForm("saturating exponential", 4, "a*(1 - exp(-r*x))"),
    UsualForm("two exponentials", 2, "a*exp(-r*x) + b*exp(-s*x)"),
    UsualForm("first-order absorption", 2, "a*(exp(-r*x) - exp(-s*x))"),
    UsualForm("logistic", 8, "a/(1 + exp(k*(x - m)))", ("a/(1 + c*exp(k*x))",)),
    UsualForm("Gompertz", 1, "a*exp(-exp(k*(x - m)))", ("a*exp(-c*exp(k*x))",)),
    UsualForm("softplus", 0.2, "a*log(c + exp(k*x))"),
    UsualForm("Michaelis-Menten", 8, "a*x/(K + x)", ("a/(1 + K/x)",)),
    UsualForm("hyperbola", 1, "a/(K + x)"),
    UsualForm("Hill", 2, "a/(1 + (K/x)**n)", ("a*x**n/(c + x**n)",)),
    UsualForm("Arrhenius", 2, "a*exp(-K/x)"),
    UsualForm("Antoine", 1, "a*exp(-c/(1 + x/K))", ("a*exp(-c/(K + x))",)),
    UsualForm("Gaussian", 1, "a*exp(-(x/w)**2)"),
    UsualForm(
        "Gaussian peak", 1, "a*exp(-((x - m)/w)**2)", ("a*exp(-c*(1 + k*x)**2)", "a*exp(k*x - c*x**2)")
    ),
    UsualForm("Lorentzian peak", 1, "a/(1 + ((x - m)/w)**2)", ("a/(1 + c*(1 + k*x)**2)",)),
    UsualForm("rise and decay", 1, "a/(exp(r*x) + exp(-s*x))", ("a/(exp(r*x) + c*exp(-s*x))",)),
    UsualForm("Bose-Einstein", 1, "a/(exp(r*x) - 1)", ("a/(1 - exp(r*x))",)),
    UsualForm("Planck", 1, "a*x**3/(exp(r*x/y) - 1)", ("a*x**3/(1 - exp(r*x/y))",)),
    UsualForm("sine", 2, "a*sin(r*x)"),
    UsualForm("cosine", 2, "a*cos(r*x)"),
    UsualForm("wave", 2, "a*sin(r*x + b)", ("a*cos(r*x + b)",)),
    UsualForm("phase coupling", 2, "a*sin(x - y)"),
    UsualForm("quadratic drag", 1, "a*x*abs(x)"),
    UsualForm("entropy", 1, "a*x*log(r*x)", ("a*x*log(K/x)",)),
    UsualForm("Lorentz factor", 2, "a/(1 - (x/y)**2)**(1/2)", ("a*y/(y**2 - x**2)**(1/2)",)),
    UsualForm("squared difference", 4, "a*(x - y)**2"),
    UsualForm("distance", 1, "a*(x**2 + y**2)**(1/2)"),
    UsualForm("inverse-square force", 1, "a*x/(x**2 + y**2)**(3/2)"),
)
_SIGNED = "bkm"  # the letters whose sign may differ where it shows, which is inside a function or bracket


def usual_form(expression: Sum) -> UsualForm | None:
    """The form that has the expression's functions, exponents and inner signs, if there is one.

    >>> bracket = Call("", Sum((Product(0.3), Product(1, ((4, 1),)))))
    >>> usual_form(Sum((Product(2.0, ((4, 1), (bracket, -1))),))).name
    'Michaelis-Menten'
    """
    columns, shapes = variables(expression), _shapes()
    if len(columns) > 2:
        return None
    if found := shapes.get(_shape(expression, columns, False)):
        return found
    exponents = {exponent for base, exponent in all_powers(expression) if isinstance(base, int)}
    return shapes.get(_shape(expression, columns, True)) if len(exponents) == 1 else None


@cache
def _shapes() -> dict[str, UsualForm]:
    return {shape: form for form in USUAL_FORMS for shape in _shapes_of(form)}


def _shapes_of(form: UsualForm) -> Iterator[str]:
    for text in (form.formula, *form.spellings):
        letters = _letters(text)
        for values in product(*((1.0, -1.0) if letter in _SIGNED else (1.0,) for letter in letters)):
            for columns in permutations(range(form.columns)):
                tree = _tree(_parsed(text), dict(zip(letters, values, strict=True)), columns)
                yield _shape(tree, sorted(columns), "n" in letters)


def _shape(expression: Sum, columns: Sequence[int], any_exponent: bool, inner: bool = False) -> str:
    """A text that leaves out the order of terms and factors, the coefficients' sizes, and the outer signs."""
    terms = []
    for coefficient, powers in expression.terms:
        factors = (
            f"{base.function}({_shape(base.argument, columns, any_exponent, True)})^{exponent}"
            if isinstance(base, Call)
            else f"x{columns.index(base)}^{'n' if any_exponent else exponent}"
            for base, exponent in powers
        )
        terms.append("-" * bool(inner and coefficient < 0) + "*".join(sorted(factors)))
    return "+".join(sorted(terms))


@cache
def _parsed(formula: str) -> ast.expr:
    return ast.parse(formula, mode="eval").body


@cache
def _letters(formula: str) -> set[str]:
    return {
        node.id for node in ast.walk(_parsed(formula)) if isinstance(node, ast.Name) and len(node.id) == 1
    }


def _tree(formula: ast.expr, constants: Mapping[str, Any], columns: Sequence[int]) -> Sum:
    def terms(node: ast.expr) -> tuple[Product, ...]:
        match node:
            case ast.BinOp(left, ast.Add(), right):
                return terms(left) + terms(right)
            case ast.BinOp(left, ast.Sub(), right):
                return terms(left) + terms(ast.UnaryOp(ast.USub(), right))
        return (term(node),)

    def term(node: ast.expr) -> Product:
        match node:
            case ast.Constant(int(number)):
                return Product(number)
            case ast.Name("x" | "y" as column):
                return Product(1, ((columns["xy".index(column)], 1),))
            case ast.Name(letter):
                return Product(constants[letter])
            case ast.UnaryOp(ast.USub(), inside):
                return _times(Product(-1), term(inside))
            case ast.BinOp(left, ast.Mult() | ast.Div() as sign, right):
                return _times(term(left), _raised(term(right), -1 if isinstance(sign, ast.Div) else 1))
            case ast.BinOp(left, ast.Pow(), right):
                return _raised(term(left), term(right).coefficient)
            case ast.Call(ast.Name(function), [inside]):
                return Product(1, ((Call(function, Sum(terms(inside))), 1),))
        return Product(1, ((Call("", Sum(terms(node))), 1),))

    return Sum(terms(formula))


def _times(first: Product, second: Product) -> Product:
    return Product(first.coefficient * second.coefficient, first.powers + second.powers)


def _raised(term: Product, exponent: Any) -> Product:
    size: Any = term.coefficient
    if isinstance(size, int):
        size = 1 if size == 1 else reduced(Fraction(size) ** exponent)
    else:
        size = size ** float(exponent)
    return Product(size, tuple((base, power * exponent) for base, power in term.powers))
