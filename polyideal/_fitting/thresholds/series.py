"""Conventions for reading time series, and for the quantities that they conserve."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Series:
    # Samples in time.

    # A step this many times as long as those around it splits a trajectory, as nothing can be said inside it.
    gap_factor: float = 20
    # On an even clock, a step this many times as long is an outage, and splits the trajectory too.
    outage_factor: float = 4.5
    # A control whose roughness is this share of its deviation may have been held between samples.
    held_control_roughness: float = 0.01
    # Features below this share of a signal's deviation are too faint to set its time scale.
    faint_feature: float = 0.01
    # Even steps may differ from the usual one by this share, as calendar months and loggers' clocks do.
    step_tolerance: float = 0.15
    # Incomplete rows are left out, which biases nothing, as long as this share of the rows is complete.
    least_complete_share: float = 0.5
    # Otherwise a column is interpolated, but only across gaps of less than this many of its usual steps.
    longest_filled_gap: float = 4.5

    # Spikes.

    # Gaussian noise exceeds this many deviations in under one sample of a million.
    spike_sigmas: float = 5
    # A spike makes a difference this many times any nearby. A jump or a kink leaves large differences behind.
    spike_contrast: float = 3
    # Where the nearby differences exceed the noise, they may be the flanks of a pulse, so it takes this many.
    spike_contrast_on_curves: float = 30
    # More samples than this in a row are a pulse of the signal.
    longest_spike: int = 3
    # A miss below this share of the signal's spread does no harm, and may be a solver's interpolation.
    least_spike: float = 0.005
    # A quantized signal flickers by one step, so a spike must be this many.
    least_spike_steps: float = 2

    # Quantization.

    # Fewer levels than this may be evenly spaced by design, as the positions of a switch are.
    least_levels: int = 4
    # Levels may be off the grid by this share of a step, as they are when printed with few digits.
    level_tolerance: float = 0.2
    # This share of the gaps between levels must be whole steps. By chance, 40% of them are.
    even_level_share: float = 0.9
    # Steps below this share of a signal's deviation are ordinary rounding, and are not reported.
    coarse_step: float = 0.001
