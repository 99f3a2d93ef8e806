"""Everything that looks at the points: chunks, term values, and the small factors."""
