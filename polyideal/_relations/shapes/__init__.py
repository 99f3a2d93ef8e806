"""The search by degree, which proposes the equations of curves and surfaces. docs/shapes.md explains it."""

from polyideal._relations.shapes.find import Shapes, find_shapes

__all__ = ["Shapes", "find_shapes"]
