"""Conventions for selecting the terms of explicit equations, and for identifying dynamics."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DynamicsThresholds:
    # Selecting terms.

    # The terms are settled when twice the log odds against the best rival is this, which is about 20 to 1.
    decisive_margin: float = 6
    # The search stops this many degrees past the highest in use. An odd function skips every other degree.
    look_ahead_degrees: int = 2
    # An equation that leaves this share of its target unexplained is searched one degree further.
    unexplained_to_look_further: float = 0.5
    # Any term absorbs some of an error that is not random, such as a solver's. Such an error counts as only
    # this many observations, so that a term that costs a chi-square of 25 must about halve it.
    systematic_rows: float = 30
    # A term that carries 2% of the target pays a cost of 25 even where the error is not random.
    substantial_variance: float = 0.02**2 / 25
    # An estimated variance may be this factor too low.
    variance_allowance: float = 1.1
    # Standard errors assume the known variance, but no more than this many times that of the residuals.
    max_overstatement: float = 10
    # A sum of squares this many standard deviations above its mean is not chance.
    chi_square_sigmas: float = 4
    # Squared residuals exceed what the noise explains when they do so by this many standard errors.
    excess_sigmas: float = 3
    # Errors are not random if those of neighbouring rows differ by under this share of their variance.
    max_von_neumann_ratio: float = 0.25
    # The correction for noise takes no direction to hold more than this many times the variance seen in it.
    max_noise_correction: float = 2

    # The weak form.

    # The error of the integrals is estimated from one refinement. It is not random, so it adds up faster.
    quadrature_margin: float = 3
    # A solver that made the data may have left an error of this share of the derivative.
    solver_error: float = 1e-4
    # A misfit is not chance when twice its log likelihood ratio is this.
    evident_misfit: float = 20
    # A control whose jumps are this share of its deviation needs wide windows, which average the jumps out.
    rough_control: float = 0.1

    # Functions.

    # An error below this share of the derivative is no evidence for one form against another.
    exact_error: float = 1e-6
    # Costs are in units of chi-square. A constant costs this much more than in a formula, since the errors of
    # the windows are only approximately known.
    extra_constant_cost: float = 3
    # A feature that rate laws rarely have, such as a function of a function, is 30 times less likely.
    rare_form_cost: float = 7
    # A function that the system already has is 20 times likelier, as a process often changes two states.
    repeated_form_discount: float = 6
    # Functions must beat a polynomial by odds of 7 to 1, since so many more of them are tried.
    polynomial_preference: float = 4
    # A state may be truly positive if it falls below zero by no more than this many times its noise.
    positive_sigmas: float = 3

    # Invariants. The shares are of a state's standard deviation.

    # A solver that made the data may let an invariant drift by this share.
    invariant_least_noise: float = 1e-4
    # CGAVI runs at this many times the noise, as a generator's gradient magnifies the noise.
    invariant_psi_factor: float = 4
    # CGAVI runs at no higher psi. At 1, every standardized state would vanish.
    invariant_max_psi: float = 0.5
    # The points lie on an invariant if they are within this many times the noise of it.
    invariant_distance: float = 1.25
    # The equations conserve a quantity whose net change is at most this share of what each state adds to it.
    invariant_drift: float = 0.02
    # A quantity that grows or decays in proportion to itself must do so this many times more closely, since a
    # polynomial that only approximates a conserved quantity nearly does so too.
    darboux_strictness: float = 10
    # A generator that misses its tolerance by this factor with all the terms will not meet it with few.
    invariant_hopeless_factor: float = 3
    # A linear invariant ties equations only if it holds to this share. A correlation can pass a looser test.
    tie_scatter: float = 0.02
    # A state has no part in a linear invariant if its coefficient is below this share of the largest.
    tie_least_weight: float = 0.05

    # Notes.

    # A fit is poor if it leaves this share of a derivative, beyond the noise.
    poor_fit: float = 0.05
    # The chance that true terms are said to predict a stretch badly. Common notes would be ignored.
    misprediction_level: float = 1e-4
    # This many powers of one variable look like a series. True equations seldom have more than two.
    series_terms: int = 3
    # With functions and more constants than this, an expression bends to almost any short trajectory.
    max_flexible_constants: int = 6
    # The samples are too far apart if this share of a derivative depends on how they are interpolated.
    coarse_sampling: float = 0.02
    # A state looks like noise if the noise is this share of its deviation.
    mostly_noise: float = 0.5
    # A coefficient is uncertain if its standard error is this share of it.
    uncertain_coefficient: float = 0.1
