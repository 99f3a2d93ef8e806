"""Terms, orders, borders, changes of unit, and the SymPy boundary."""
