"""The iterations of the Frank-Wolfe variants.

Each minimizes over the L1 ball, the convex hull of the origin and the vertices +-radius * e_j. Those for a
single `ReducedProblem` improve `x` in place and leave its `residual`. They take at most as many steps as
`log` has rows, and write each new iterate to a row, unless `log` has no columns. A negative psi means none.
"""
