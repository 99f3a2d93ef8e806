"""Solvers for one question: how small can a polynomial with this leading term be?"""
