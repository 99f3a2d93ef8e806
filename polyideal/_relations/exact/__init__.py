"""Laws that hold on every row: exactly for integers and fractions, and to rounding for computed floats."""
