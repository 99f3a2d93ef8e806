"""Fit the parameters of an equation whose form is known. docs/known-forms.md describes the method."""

from polyideal._relations.known_form.fit import fit_relation

__all__ = ["fit_relation"]
