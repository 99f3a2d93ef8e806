"""The names of a file's columns, and how a user picks columns by name or number."""

from collections import Counter
from collections.abc import Sequence


def column_names(headings: Sequence[str]) -> tuple[list[str], list[str]]:
    """A distinct name for each heading, and remarks on those that had to change.

    >>> column_names(["t", "", "v", "v"])[0]
    ['t', 'x2', 'v_1', 'v_2']
    """
    names = [" ".join(heading.split()) or f"x{place}" for place, heading in enumerate(headings, 1)]
    counts, taken = Counter(names), set(names)
    copies: dict[str, list[str]] = {}
    for place, name in enumerate(names):
        if counts[name] > 1:
            names[place] = f"{name}_{len(copies.setdefault(name, [])) + 1}"
            while names[place] in taken:
                names[place] += "_"
            taken.add(names[place])
            copies[name].append(names[place])
    return names, [
        f"Several columns are named {name!r}; they are now {', '.join(new)}." for name, new in copies.items()
    ]


def find_columns(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """The positions of the wanted columns. Neighbours that make one name with a comma between are joined.

    >>> find_columns(["a", " m", "1"], ["t", "a, m"])
    [1, 0]
    """
    known = {name.casefold() for name in names}
    longest = 1 + max(name.count(",") for name in names)
    positions, start = [], 0
    while start < len(wanted):
        ends = range(min(start + longest, len(wanted)), start + 1, -1)
        end = next((end for end in ends if _tidy(",".join(wanted[start:end])).casefold() in known), start + 1)
        positions.append(find_column(",".join(wanted[start:end]), names))
        start = end
    return positions


def find_column(wanted: str, names: Sequence[str]) -> int:
    """By exact name; or else in any letter case and without a leading # or %; or else by number."""
    wanted = wanted if wanted in names else _tidy(wanted)
    for form in (str, str.casefold, _without_mark):
        matches = [i for i, name in enumerate(names) if form(name) == form(wanted)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            break
    if matches or {f"{wanted}_1", f"{wanted}_2"} <= set(names):
        raise ValueError(
            f"Several columns are named {wanted!r}; choose by number, or from {', '.join(names)}."
        )
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise ValueError(f"There is no column {wanted!r}; the columns are {', '.join(names)}.")


def _without_mark(name: str) -> str:
    """A header such as "# cars,speed" is read as a comment, which costs its first name the mark."""
    return name.lstrip("#% ").casefold() or name


def _tidy(name: str) -> str:
    """Without the quotation marks and extra spaces that a user may copy from the file."""
    return " ".join(name.strip().strip('"').split())
