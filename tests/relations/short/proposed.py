"""Put given terms to the test that the search puts its proposals to."""

import numpy as np

from polyideal._relations.short.acceptance import accepted_law, simplest_fit
from polyideal._relations.short.proposals import Proposal
from polyideal._relations.short.sample import Sample


def law_of(terms, noise=None, **columns):
    """The law with terms such as "y a*b 1" among the columns, or None."""
    names = list(columns)
    sample = Sample(np.column_stack(list(columns.values())).astype(float), names, noise)
    monomials = tuple(
        tuple(sorted(names.index(name) for name in term.split("*") if name != "1")) for term in terms.split()
    )
    fit = simplest_fit(sample, Proposal(monomials, np.ones(sample.count, dtype=bool)))
    return fit and accepted_law(fit)
