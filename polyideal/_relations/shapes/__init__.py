"""The search by degree, which proposes the equations of curves and surfaces. docs/shapes.md explains it."""
