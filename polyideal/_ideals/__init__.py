"""Entry points that build ideals: the template, the exact ideal and the cross-check."""
