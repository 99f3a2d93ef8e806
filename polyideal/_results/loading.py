"""Open a saved result of any kind."""

import os
from importlib import import_module
from typing import Any

from polyideal._results.files import read_document

_KINDS = {
    "ideal": ("approximate_ideal", "ApproximateIdeal"),
    "exact ideal": ("exact_ideal", "ExactIdeal"),
    "relations": ("relations", "Relations"),
    "dynamics": ("dynamics", "Dynamics"),
    "rationalized ideal": ("approximate_ideal", "RationalizedIdeal"),
    "formula": ("formula", "Formula"),
    "fitted relation": ("relation_fit", "RelationFit"),
    "partial differential equations": ("pde", "PartialDifferentialEquations"),
    "fitted system": ("system_fit", "SystemFit"),
    "conserved quantities": ("conserved", "ConservedQuantities"),
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a result of any kind that `save` wrote."""
    document = read_document(path)
    kind = str(document.get("kind"))
    if kind not in _KINDS:
        raise ValueError(f"{path} holds a result of the unknown kind {kind!r}: it is damaged or newer.")
    try:
        module, name = _KINDS[kind]
        return getattr(import_module(f"polyideal._results.{module}"), name)._from_document(document)
    except KeyError as error:
        raise ValueError(f"{path} is damaged: the field {error} is missing.") from None
    except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {str(error).rstrip('.')}.") from None
