"""The iterations of the Frank-Wolfe variants.

Each minimizes over the L1 ball, the convex hull of the origin and the vertices +-radius * e_j. Each takes at
most as many steps as `log` has rows. It writes each new iterate to a row, unless `log` has no columns.
"""
