"""The argument `by`, which sorts the rows of a table into groups."""

from typing import Any, NamedTuple

import numpy as np

from polyideal._data.table import Category, Table


class Groups(NamedTuple):
    column: str | None  # the name of the column of labels, if they came from the table
    codes: np.ndarray  # for each row, the position of its label, or -1 if that is missing
    labels: tuple[Any, ...]  # numbers, or else texts

    def among(self, labels: tuple[Any, ...]) -> np.ndarray:
        """The codes as positions among the labels of a fit."""
        places = {_text(label): place for place, label in enumerate(labels)}
        for label in (label for label in self.labels if _text(label) not in places):
            known = ", ".join(map(repr, labels[:10])) + ", ..." * (len(labels) > 10)
            raise ValueError(
                f"The group {label!r} was not fitted, so it has no constants; the groups are {known}."
            )
        return np.array([*(places[_text(label)] for label in self.labels), -1])[self.codes]


def read_groups(by: Any, table: Table) -> Groups:
    """`by` is the name of a column, or a label for each row. None makes one group, with the label None."""
    rows = table.points.summary.rows
    if by is None:
        return Groups(None, np.broadcast_to(np.intp(0), rows), (None,))
    column = str(by) if np.ndim(by) == 0 else None
    if column is None and np.shape(by) != (rows,):
        raise ValueError(f"by must be a column's name, or one label for each of the {rows:,} rows.")
    cells = np.asarray(by) if column is None else _cells(table, column)
    category = Category.of(column or "", cells)
    codes, first = np.unique(category.codes, return_index=True)
    labels = np.asarray(cells[first[codes >= 0]], dtype=object).tolist()
    if not all(isinstance(label, int | float) for label in labels):
        return Groups(column, category.codes, category.levels)
    order = np.argsort(labels)
    whole = [
        int(label) if isinstance(label, float) and label.is_integer() else label for label in sorted(labels)
    ]
    return Groups(column, np.append(order.argsort(), -1)[category.codes], tuple(whole))


def _cells(table: Table, name: str) -> np.ndarray:
    if name in table.others:
        return table.other(name)
    for names in (table.columns.names, table.columns.labels or ()):
        if name in names:
            return table.original(names.index(name))
    present = ", ".join([*table.others, *table.columns.names])
    raise ValueError(f"There is no column {name!r} of labels; the table has {present}.")


def _text(label: Any) -> str:
    return str(label).strip()
