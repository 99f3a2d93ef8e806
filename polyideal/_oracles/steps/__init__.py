"""The compiled iterations of the Frank-Wolfe variants.

Each minimizes over the L1 ball, the convex hull of the origin and the vertices +-radius * e_j. Each writes a
row (loss, duality gap, non-zeros) to `log` for every new iterate, and stops when `log` is full.
"""
