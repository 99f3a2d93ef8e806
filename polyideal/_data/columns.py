"""The names of a table's columns, and how another table is matched to them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{i + 1}" for i in range(count))


@dataclass(frozen=True)
class Columns:
    names: tuple[str, ...]  # of the symbols
    labels: tuple[str, ...] | None = None  # of the frame that was fitted, which `names=` may have renamed

    @classmethod
    def of(cls, count: int, names: Iterable[object] | None, labels: Sequence[str] | None = None) -> Self:
        if isinstance(names, str) or not isinstance(names, Iterable | None):
            raise TypeError(f"names must be a list with one name per column, not {names!r}.")
        chosen = tuple(map(str, names)) if names is not None else tuple(labels or default_names(count))
        if len(chosen) != count:
            raise ValueError(f"There are {len(chosen)} names for {count} columns.")
        if len(set(chosen)) < count:
            repeated = Counter(chosen).most_common(1)[0][0]
            raise ValueError(f"The column name {repeated!r} is repeated; give each column its own name.")
        if not all(name.strip() for name in chosen):
            raise ValueError("A column's name is empty; give each column its own name.")
        return cls(chosen, tuple(labels) if labels is not None and tuple(labels) != chosen else None)

    def select(self, positions: Sequence[int]) -> Self:
        labels = self.labels and tuple(self.labels[position] for position in positions)
        return type(self)(tuple(self.names[position] for position in positions), labels)

    def locate(self, count: int, labels: Sequence[str] | None) -> list[int]:
        """Where these columns stand among `count`: by label if there are any, else by position."""
        if labels is not None and tuple(labels) != self.labels:
            counts = Counter(labels)
            for wanted in (self.labels, self.names):
                if wanted and len(set(wanted)) == len(wanted) and all(counts[name] == 1 for name in wanted):
                    places = {label: i for i, label in enumerate(labels)}
                    return [places[name] for name in wanted]
            unnamed = self.labels is None and self.names == default_names(len(self.names))
            if not unnamed or any(counts[name] for name in self.names):
                name = next(name for name in self.names if counts[name] != 1)
                fault = "is repeated" if counts[name] else "is missing"
                raise ValueError(f"The column {name!r} {fault}; the table has {', '.join(labels)}.")
        if count != len(self.names):
            raise ValueError(
                f"Expected {len(self.names)} columns ({', '.join(self.names)}), one point per row, "
                f"but the points have {count}."
            )
        return list(range(count))
