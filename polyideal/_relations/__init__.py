"""The true relations of noisy points. docs/relations.md describes the method."""

from polyideal._relations.find import find_relations

__all__ = ["find_relations"]
