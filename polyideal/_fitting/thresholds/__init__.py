"""The one record of statistical conventions. Each stands beside its reason, in the section that it serves."""

from dataclasses import dataclass

from polyideal._fitting.thresholds.series import SeriesThresholds


@dataclass(frozen=True)
class Thresholds:
    series: SeriesThresholds = SeriesThresholds()


thresholds = Thresholds()
