"""Plots in Matplotlib: plain arrays in, axes out."""
