"""Exact arithmetic: rational points, elimination modulo a prime, and Gröbner bases."""
