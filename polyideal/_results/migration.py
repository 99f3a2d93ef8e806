"""Bring saved relations of format version 1 into the form of version 2."""

from typing import Any

import numpy as np

from polyideal._algebra.printing import digits_for
from polyideal._evidence.errors import ErrorModel
from polyideal._results import files


def relations_from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had one scaling, one noise and one list of doubts for all relations, and no missing cells."""
    count = len(document["names"])
    box, scaling = files.read_floats(document["box"], 2, count), files.read_scaling(document, count)
    noise = files.read_floats([level or 0 for level in document["noise"]], count)
    errors = ErrorModel.of_shape(noise, scaling.scale).to_document()
    relations = [
        {
            **relation,
            **files.dump_scaling(scaling),
            "errors": errors,
            "solved_for": None,
            "doubts": document["doubts"],
            "rows": document["points"],
            "share": 1.0,
            "undefined": 0,
            "distance": distance,
            "miss": 0.0,
            "miss_is_relative": False,
            "digits": digits_for(relation["terms"][-1], *box),
        }
        for relation, distance in zip(document["relations"], document["distance"], strict=True)
    ]
    return {
        **document,
        "relations": relations,
        "bulk": document["box"],
        "last_digits": np.zeros(count).tolist(),
        "left_out": [],
        "two_valued": [],
        "searched": "",
        "runner_up": document["runner_up"] and relations_from_version_1(document["runner_up"]),
    }
