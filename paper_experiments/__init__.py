"""The published tables, one command each: ``python -m paper_experiments.NAME [--quick]``."""
