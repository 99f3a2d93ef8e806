"""Cases with known answers for every public search and fit. `python -m paper_experiments.corpus -h`."""
