"""The conventions that decide a verdict, each with its reason. Lengths are in nats."""

# --- Errors ---
# The relative error of a number that went through some arithmetic and was written with 15 digits.
ARITHMETIC_ERROR = 2e-14
# A long computation keeps so many digits in double precision, and so many in single precision.
DOUBLE_DIGITS_KEPT, SINGLE_DIGITS_KEPT = 10, 6
# A row breaks a noisy law if the noise would miss by so much with a smaller chance than this.
HOLDING_LEVEL = 1e-4
# The degrees of freedom of the Student t distributions that are tried beside the Gaussian.
TAILS = (8.0, 4.0, 2.5)
# A law holds on at least this share of the rows, so that two rival laws cannot both pass.
MIN_SHARE = 0.55
# People round the noise that they state, so the rows may exceed it by this factor.
NOISE_EXCESS = 1.5
# Under heavy tails, round numbers may cost this much on each row, which widens the residuals by 5%.
ROUNDING_LOSS = 0.05

# --- What is stated ---
# A law must beat the baseline by this, after its price. Lawless data do so once in 3,000 times.
MIN_SAVING = 8.0
# A thin law saves this on each row. For Gaussian columns, its noise is then an eighth of their spread.
THIN_SAVING = 2.1
# A column of few values has less to save, so there a thin law saves this share of all that it takes.
THIN_SHARE = 0.75
# Each column of a noisy law makes the residuals this many times smaller. The terms of a regression gain
# a little each, and those of a law arrive with a jump.
MIN_GAIN = 1.8
# Among other columns, an approximation with fitted numbers must save this: it misses by 1% of the spread.
CLOSE_SAVING = 4.6
# A doubted law must hold on this share, or it may describe only one kind of row, as at a bound.
CLOSE_SHARE = 0.8
# If the columns predict this share of the residuals, those are no errors, and there is no law.
MAX_PATTERN = 0.55

# --- What is doubted ---
# The chance that a test doubts a true equation whose errors are as the model says.
LEVEL = 1e-3
# A rival whose score is within this of the best is at least a twentieth as likely.
RIVAL_MARGIN = 3.0
# Where several columns have errors, the nearest points on the law are only estimates, and their errors
# pass for a pattern of up to this share of the residuals' variance.
MIN_PATTERN = 0.1
# Real tables have weak influences everywhere, so another column must explain this share of the residuals.
MIN_INFLUENCE = 0.05
# A smaller correlation from row to row widens the standard errors by less than a third.
MIN_DRIFT = 0.3
# Under this saving on each row, a law may be a strong correlation, as the lengths of limbs have.
CLEAR_SAVING = 3.3
# Under this gain from one of its columns, too.
CLEAR_GAIN = 3.0
# Residuals that keep this share of the target's spread leave too little signal to tell forms apart.
MAX_UNEXPLAINED = 0.7
# Noisy data need this many distinct settings for each constant to put a form to the test.
SETTINGS_PER_CONSTANT = 2.5
# A constant whose standard error is a larger share of it may well be a quarter off.
MAX_CONSTANT_ERROR = 0.12
# With functions and more free numbers than this, an expression bends to almost any smooth curve.
MAX_FREE_NUMBERS = 5
# Slips are seldom more than this share of the rows, unless they fall on both sides of the law.
SLIP_SHARE = 0.1
# They fall on both sides if neither has more than this share of them.
ONE_SIDED = 0.85
# People write definitions with numbers up to this, and with powers of ten.
PLAIN_NUMBER = 12

# --- New rows ---
# The chance that a solved cell is further off than its stated error: about three deviations.
CELL_LEVEL = 0.003
# The median of skewed noise lies up to a third of a deviation from its mean, so a shift must be larger.
MIN_SHIFT = 0.5
# The chance that a law which held on all its rows fails on a given kind of new row.
NEW_EXCEPTION = 0.005
# A law fills no cell in a kind of row on which it fails with a greater chance than this.
MAX_RISK = 0.025

# --- The constants of a given form ---
# Values that differ by more standard errors than this are different answers.
DISTINCT_ERRORS = 2.0
# Rows that lie this share of the columns' spreads from an implicit equation show no shape.
MAX_SCATTER = 0.3
