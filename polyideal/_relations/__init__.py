"""The true relations of noisy points. docs/relations.md describes the method."""
