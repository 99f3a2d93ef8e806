"""Checks and bounds on plain arrays. They share no factorization with the fit."""
