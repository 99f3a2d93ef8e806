"""From files and frames to checked points, in memory or on Dask, which are visited in chunks."""
