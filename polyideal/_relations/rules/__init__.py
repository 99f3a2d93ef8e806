"""Rules: short laws in computed columns, and laws that hold under a condition."""
