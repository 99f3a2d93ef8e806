"""The saved format: versioned JSON, in which floats keep every bit. See docs/file-format.md."""

import json
import os
import secrets
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from polyideal._algebra.scaling import Scaling
from polyideal._data.columns import Columns
from polyideal._terms.polynomials import Polynomials

VERSION = 3
MAX_BYTES = 10**9
MAX_NESTING = 100  # levels of lists and objects; each bracket of an expression takes four
_LARGEST_EXPONENT = 500


def with_header(kind: str, content: dict[str, Any]) -> dict[str, Any]:
    return {"format": "polyideal", "version": VERSION, "kind": kind, **content}


def write_document(path: str | os.PathLike[str], kind: str, content: dict[str, Any]) -> None:
    fields = with_header(kind, content).items()
    lines = (f"{json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in fields)
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write beside the target and rename, so that a failure leaves the old file whole.

    A named pipe or a device is written to directly, since a rename would replace it.
    """
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():
        target.write_text(text, encoding="utf-8")
        return
    target = target.resolve()
    draft = target.parent / f".polyideal-{secrets.token_hex(8)}"
    try:
        with draft.open("x", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def read_document(path: str | os.PathLike[str]) -> dict[str, Any]:
    source = Path(path).expanduser()
    if source.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} passes the limit of {MAX_BYTES:,} bytes for a saved result.")
    try:
        document = json.loads(source.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged or is no saved result: it is not JSON ({error}).") from None
    if not isinstance(document, dict) or document.get("format") != "polyideal":
        raise ValueError(f"{path} is not a result saved by polyideal.")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"{path} is damaged: its format version is {version!r}.")
    if version > VERSION:
        raise ValueError(
            f"{path} has the newer format version {version}, and this polyideal reads up to {VERSION}; "
            "upgrade polyideal."
        )
    if _is_too_deep(document):
        raise ValueError(f"{path} is damaged: it is nested more than {MAX_NESTING} levels deep.")
    return document


def _is_too_deep(document: dict[str, Any]) -> bool:
    level: list[Any] = [document]
    for _ in range(MAX_NESTING):
        children = (child for node in level for child in (node.values() if type(node) is dict else node))
        level = [child for child in children if type(child) in (dict, list)]
    return bool(level)


def read_floats(values: Any, *shape: int) -> np.ndarray:
    """A finite array of exactly this shape; with no shape, one number."""
    array = np.array(values)
    fits = array.shape == shape or (array.size == 0 and shape[:1] == (0,))
    if array.dtype.kind not in "if" or not fits or not np.isfinite(array).all():
        raise ValueError(f"expected finite numbers of shape {shape}, not {str(values)[:60]}")
    return array.astype(np.float64).reshape(shape)


def read_integers(values: Any, below: int, *shape: int) -> np.ndarray:
    """Whole numbers from 0 up to `below`, of exactly this shape."""
    array = read_floats(values, *shape)
    if ((array < 0) | (array >= below) | (array % 1 != 0)).any():
        raise ValueError(f"expected whole numbers from 0 to {below - 1}, not {str(values)[:60]}")
    return array.astype(np.int64)


def read_exponents(terms: Any, variables: int) -> np.ndarray:
    exponents = read_integers(terms, _LARGEST_EXPONENT + 1, len(terms), variables).astype(np.int16)
    if len(set(map(tuple, terms))) < len(terms):
        raise ValueError("a term is repeated")
    return exponents


def dump_columns(columns: Columns) -> dict[str, Any]:
    return {"names": columns.names, "labels": columns.labels}


def read_columns(document: dict[str, Any]) -> Columns:
    names, labels = document["names"], document["labels"]
    for texts in [names] if labels is None else [names, labels]:
        if not (isinstance(texts, list) and 0 < len(texts) == len(names) and set(map(type, texts)) == {str}):
            raise ValueError("the column names are not a list of texts")
    return Columns.of(len(names), names, labels)


def dump_scaling(scaling: Scaling) -> dict[str, Any]:
    return {"shift": scaling.shift.tolist(), "scale": scaling.scale.tolist()}


def read_scaling(document: dict[str, Any], variables: int) -> Scaling:
    scaling = Scaling(read_floats(document["shift"], variables), read_floats(document["scale"], variables))
    if not (scaling.scale > 0).all():
        raise ValueError("a scale is not positive")
    return scaling


def dump_polynomials(polynomials: Polynomials) -> dict[str, Any]:
    matrix = polynomials.coefficients
    entries = map(slice, matrix.indptr[:-1], matrix.indptr[1:])
    return {
        **dump_scaling(polynomials.scaling),
        "terms": polynomials.exponents.tolist(),
        "rows": [
            {"terms": matrix.indices[e].tolist(), "coefficients": matrix.data[e].tolist()} for e in entries
        ],
    }


def read_polynomials(document: dict[str, Any], variables: int) -> Polynomials:
    scaling = read_scaling(document, variables)
    exponents = read_exponents(document["terms"], variables)
    rows = document["rows"]
    if any(not len(set(row["terms"])) == len(row["terms"]) == len(row["coefficients"]) for row in rows):
        raise ValueError("a polynomial does not have one coefficient per term")
    starts = np.cumsum([0, *(len(row["terms"]) for row in rows)])
    terms = read_integers([term for row in rows for term in row["terms"]], len(exponents), starts[-1])
    values = read_floats([value for row in rows for value in row["coefficients"]], starts[-1])
    return Polynomials(
        exponents, sparse.csr_array((values, terms, starts), (len(rows), len(exponents))), scaling
    )
