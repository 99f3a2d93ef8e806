"""Frozen results that hold no training data, with their printing and their files."""
