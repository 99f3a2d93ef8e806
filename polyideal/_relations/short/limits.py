"""How much the search for short laws looks at. These limits can cost a law, but cannot state a false one."""

# The search sees so many rows. With 30% of the cells missing, 350 of them still have eight given cells.
SAMPLED_ROWS = 6000
# A proposal is judged on so many, which measure its noise to 2%.
TESTED_ROWS = 1000
# The screen takes so many terms, which leaves room for some that stand in for others on the way.
SCREEN_TERMS = 11
# A law with more terms than this is no longer read as a formula.
MAX_TERMS = 12
# Nor is one of a higher degree, with its denominators cleared.
HIGHEST_DEGREE = 12
# A fit is proposed if its residual is under this share of the spread, a little above that of a thin law.
PROPOSED_SCALE = 0.15
# A fit that leaves less than this share may be near a law, and is tried in other forms.
HOPEFUL_SCALE = 0.4
# Products in a sum must make the residual this many times smaller than the plain sum leaves it.
PRODUCT_GAIN = 2.0
# An exponent within this distance of a whole number is tried as that number.
EXPONENT_TOLERANCE = 0.2
