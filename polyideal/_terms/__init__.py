"""Libraries of terms: their values, their gradients and their moments on a set of points."""
