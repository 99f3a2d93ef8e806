"""The search by degree, which finds dense shapes in a few columns. docs/shapes.md describes the method."""

from polyideal._relations.shapes.answer import Shapes
from polyideal._relations.shapes.find import find_shapes

__all__ = ["Shapes", "find_shapes"]
