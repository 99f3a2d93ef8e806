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
# Where several columns have errors, their effects add up only while they are under this share of the values.
MAX_RELATIVE = 0.25
# A law holds on at least this share of the rows, so that two rival laws cannot both pass.
MIN_SHARE = 0.55
# People round the noise that they state, so the rows may exceed it by this factor.
NOISE_EXCESS = 1.5
# Beyond this factor, the given noise rules a law out.
MAX_EXCESS = 2.0
# Real errors follow no model exactly, so a difference under this on each row, which is 5% in the width of
# the residuals, does not choose between two descriptions.
ROUNDING_LOSS = 0.05

# --- Misfit, in residuals that were whitened by their known errors ---
# Those errors are estimates, whose variance may be this factor too low.
VARIANCE_ALLOWANCE = 1.1
# Standard errors assume the known variance, but no more than this many times that of the residuals.
MAX_OVERSTATEMENT = 10.0
# Errors are not random if those of neighbouring rows differ by under this share of their variance.
MAX_JITTER = 0.25
# A misfit counts as only so many rows, so that a term which costs 7 nats must about halve it.
MISFIT_ROWS = 20.0
# A term that carries 2% of the target gains about as much, however large the misfit is.
SUBSTANTIAL_VARIANCE = 2.5e-5
# An equation that leaves this share of its left side, beyond the noise, lacks something large.
MAX_MISFIT = 0.05
# Such an equation of a field is stated only if it has at most so many terms, as the classical ones have.
MAX_APPROXIMATE_TERMS = 7
# Samples are too far apart if this share of a left side depends on how they are interpolated.
MAX_COARSENESS = 0.02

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
# There it may have so many fitted numbers. With more, some mixture of related columns follows any of them.
MAX_APPROXIMATE_CONSTANTS = 3
# A doubted law must hold on this share, or it may describe only one kind of row, as at a bound.
CLOSE_SHARE = 0.8
# A curve that was bent to follow a random walk seems to save up to this on each row over the previous row.
DRIFT_MARGIN = 0.7
# A walk is this power rarer than it is narrow, as the counts that must be summed for it grow with the square.
STEADINESS_PRICE = 2
# If the columns predict this share of the residuals, those are no errors, and there is no law.
MAX_PATTERN = 0.55
# A column is idle in a law if its slope cancels by this factor, and it moves the law by fewer deviations.
# A true term that weak would have been dropped for its gain.
IDLE_SLOPE = 10.0
# A formula is exact if it holds to the last digit on all but this share of the rows.
EXACT_STRAYS = 0.01
# Approximations are compared as if on so many rows of each group, so that they stay short.
APPROXIMATION_ROWS = 50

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
# Beside Gaussian noise, the spacing of uniform noise saves 0.18 on each row, that of exponential noise 0.42,
# and that of two separate bands 0.5 or more.
MAX_BANDING = 0.45
# A smaller correlation from row to row widens the standard errors by less than a third.
MIN_DRIFT = 0.3
# Rows are sorted by a column whose ranks have this correlation with their order, as when read off a plot.
SORTED = 0.95
# Under this saving on each row, a law may be a strong correlation, as the lengths of limbs have.
CLEAR_SAVING = 3.3
# Under this gain from one of its columns, too.
CLEAR_GAIN = 3.0
# Residuals that keep this share of the target's spread leave too little signal to tell forms apart.
MAX_UNEXPLAINED = 0.7
# Noisy data need this many distinct settings for each constant to put a form to the test.
SETTINGS_PER_CONSTANT = 2.5
# A curved law with a constant for each column can follow a function of them, which takes more to refute.
SETTINGS_PER_BENDING_CONSTANT = 10
# A constant whose standard error is a larger share of it may well be a quarter off.
MAX_CONSTANT_ERROR = 0.12
# A fit squares its constants and their slopes, so it stalls where one is beyond about 1e150 or its inverse.
LARGEST_CONSTANT = 1e120
# With functions and more free numbers than this, an expression bends to almost any smooth curve.
MAX_FREE_NUMBERS = 5
# So does a polynomial with more fitted numbers than this.
MAX_FITTED_TERMS = 40
# The series of common functions go on from 1 + u with about this multiple of u^2: from 1/6 to 1.
NEXT_TERM = 1 / 3
# Plain numbers speak for a law, so with them it may be twice as wide.
PLAIN_CREDIT = 0.693
# With more stray rows than this, a law barely holds on enough of them.
MAX_STRAYS = 0.395
# Slips are seldom more than this share of the rows, unless they fall on both sides of the law.
SLIP_SHARE = 0.1
# They fall on both sides if neither has more than this share of them.
ONE_SIDED = 0.85
# Misses under this share of a column's spread are adjustments of the right value, and no wrong cells.
NEAR_MISS = 0.25
# If this share of the misses follow one line, beyond chance, those rows have a law of their own.
ORDERLY_SHARE = 0.25
# Cases, or a bound, explain why a law fails only if they leave under this share of its failures.
UNMENDED_SHARE = 1 / 3
# A formula may have an exemption and a flat rate. More cases that are constants make a lookup.
MAX_CONSTANT_CASES = 2
# Half a deviation from the edge of an even spread lie 14% of its values, and of a cluster about 3%.
CROWDED_SHARE = 0.08
# People write definitions with numbers up to this, and with powers of ten.
PLAIN_NUMBER = 12

# --- Shapes ---
# Distances are in units of the columns' spreads.
# A curved shape is thin if a correlation between its columns would need a band this many times wider.
MIN_CONTRAST = 3.0
# Under this contrast its scatter may be the cloud's own shape.
CLEAR_CONTRAST = 5.0
# Over this contrast it is worth knowing even as an approximation.
CLOSE_CONTRAST = 8.0
# Long tails give any band a contrast, so it must also save this on each row. Three axes save 0.25.
MIN_INFORMATION = 0.15
# If every other polynomial of its degree is this many times further off, a pattern is the instrument's.
ISOLATION = 30.0
# The distances of two equations with one noise differ by up to this factor.
SAME_NOISE = 3.0
# The squared mean size of the residuals over their mean square is 0.64 for Gaussian noise, 0.75 for uniform
# noise, and 1 between two sheets. The second limit is for a wide band, which must look Gaussian.
MAX_FLATNESS = (0.75, 0.69)
# A dense fit is good to about nine digits, which counts as rounding.
FIT_ERROR = 1e-9
# Noise under this share of the spread is fine.
FINE_NOISE = 0.01
# Near a singular point, a squared slope counts as at least this times the typical residual and slope.
CURVATURE = 4.0
# A column is constant if it varies by no more than this factor times its noise.
CONSTANT_EXCESS = 1.1
# A residual so many times the median is no noise.
FAR_RESIDUAL = 8.0
# All other polynomials of low degree are this far from a whole ellipse.
FAR_DISTANCE = 0.25
# On arcs of the sine, the logarithm and their like, the best conic is further off than this power of the
# distance of the next best polynomial.
ARC_ORDER = 4.0
# A combination of multiples of laws is zero if it is within twice their error, kept between these limits.
SYZYGY_ERRORS = (1e-6, 0.1)
# A slope under so many distances counts as zero in the rank of a Jacobian, kept between these limits.
ZERO_SLOPE, ZERO_SLOPES = 10.0, (1e-4, 0.15)
# A neighbourhood is flat in a direction in which it is this thin beside its length.
FLAT_RATIO = 0.125
# This share of the rows may lie near singular points, where that rank is too low.
SINGULAR_SHARE = 0.25

# --- Functions that are constant along series. Distances are in deviations of the columns ---
# An accurate solver may stray this far, so a smaller distance is no evidence.
SOLVER_ERROR = 1e-4
# A distance beyond the noise is doubted from the first of these on. Common solvers stay within the second.
NOTABLE_DISTANCE, MAX_DISTANCE = 0.001, 0.01
# A sensor that is set up anew for each series may be off by this much throughout one.
SENSOR_BIAS = 0.02
# A new function has this share of its gradient outside the span of the known ones' gradients.
MIN_INDEPENDENCE = 0.05
# So few constants cannot bend a sum to several series by chance.
SAFE_CONSTANTS = 2
# A longer sum is a law if the next best one varies this many times as much. A flexible one needs far more.
MIN_GAP, MIN_GAP_IF_FLEXIBLE = 4.0, 1000.0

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
# Few rows hide a drift that makes standard errors several times too small, so it is doubted at this level.
DEPENDENCE_LEVEL = 0.025
# Values that differ by more standard errors than this are different answers.
DISTINCT_ERRORS = 2.0
# Rows that lie this share of the columns' spreads from an implicit equation show no shape.
MAX_SCATTER = 0.3
