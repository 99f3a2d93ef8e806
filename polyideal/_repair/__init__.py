"""Laws at work on a table: which rows break them, which cell is wrong, and what a cell should hold."""
