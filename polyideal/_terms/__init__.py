"""Libraries of terms: their values, their gradients and their moments on a set of points.

A term is a monomial, written as a tuple of exponents. A library is a list of terms, and a polynomial is a
column of coefficients with one row for each of them. A design is a library evaluated on points.

Each variable x has a shift and a scale, and three kinds of term are built from it:

- a *centred* term is a monomial of (x - shift) / scale. Computations use these, which are well conditioned;
- a *plain* term is a monomial of x / scale. A law has few of these, so they are the ones that are selected;
- the *Hermite form* of a term is the polynomial whose mean under Gaussian noise is the term without noise.
  That of x^2 is x^2 - s^2, for noise of deviation s.
"""
