"""Entry points that build ideals: the template, the exact ideal and the cross-check.

The template sorts monomials, degree by degree, into two sets. A *leading term* is the largest term of a
generator: a polynomial that vanishes on the points, to an rmse of at most psi. The terms that lead no
generator and are no multiple of a leading term form the *order ideal* O, which the code calls `inside`. A
*border term* is outside O and has all its proper divisors in O, so it is the next to be decided. An *oracle*
decides it, by fitting it with the terms of O.

CGAVI is the template with the Frank-Wolfe oracle, and AVI the template with the SVD oracle.
"""
