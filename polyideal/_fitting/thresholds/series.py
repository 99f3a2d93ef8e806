"""Conventions for reading time series, and for the quantities that they conserve."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Series:
    # Samples in time.

    # A step this many times as long as those around it splits a trajectory, as nothing can be said inside it.
    gap_factor: float = 20
    # A control whose roughness is this share of its deviation may have been held between samples.
    held_control_roughness: float = 0.01
    # Features below this share of a signal's deviation are too faint to set its time scale.
    faint_feature: float = 0.01
