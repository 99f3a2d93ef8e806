"""The statistics that all searches share: noise, distances, term selection, covariance and fractions."""
