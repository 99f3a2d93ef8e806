"""The equations that `identify_dynamics` finds for measured machines, and how they follow a test record.

The records are read from rigs/ in the folder that POLYIDEAL_DATA names. Only the order, the controls and
functions="auto" are given.
"""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import signal

from paper_experiments.report import argument_parser, markdown_table, publish
from polyideal import identify_dynamics

# force = M q'' + Fv q' + Fc sign(q') + offset (A. Janot, M. Gautier, M. Brunot, 2019)
EMPS = {"M": 95.11, "Fv": 203.5, "Fc": 20.39, "offset": -3.165}
SETTLING = 500  # samples of the Silverbox test record, whose first velocity is not known


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(os.environ["POLYIDEAL_DATA"], "rigs", f"{name}.csv"))


def rms(values: Any) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def identify(states: Any, t: Any, controls: Any = None) -> tuple[Any, str]:
    began = time.process_time()
    model = identify_dynamics(states, t, ode_order=2, controls=controls, functions="auto")
    return (
        model,
        f"The fit takes {time.process_time() - began:.0f} CPU seconds.\n\n```\n{model.to_text()}\n```",
    )


def silverbox() -> str:
    train, test = read("silverbox_train"), read("silverbox_test_multisine")
    model, text = identify(train[["y"]], train.t, train[["u"]])
    misses = model.simulate([test.y[0], 0], test.t, test[["u"]])[:, 0] - test.y
    return (
        f"A free simulation misses the test record by {1000 * rms(misses[SETTLING:]):.2f} mV, in root mean "
        f"square after its first {SETTLING} samples. {text}"
    )


def emps() -> str:
    train, test = read("emps_train"), read("emps_test")
    model, text = identify(train[["q"]], train.t, train[["force"]])
    step, ends = np.median(np.diff(test.t)), slice(100, -100)
    speed, acceleration = (signal.savgol_filter(test.q, 21, 4, k, step)[ends] for k in (1, 2))
    force = signal.savgol_filter(test.force, 21, 4)[ends]
    ours = model.predict(np.c_[test.q[ends], speed], force)[:, 0]
    mass, viscous, dry, offset = EMPS.values()
    published = (force - viscous * speed - dry * np.sign(speed) - offset) / mass
    gain, *rest = np.linalg.lstsq(np.c_[force, speed, np.sign(speed), np.ones(len(force))], ours)[0]
    nearest = 1 / gain, *(-each / gain for each in rest)
    rows = [
        [name, true, f"{own:.4g}", f"{own / true - 1:+.1%}"]
        for (name, true), own in zip(EMPS.items(), nearest, strict=True)
    ]
    theirs, own = (rms(each - acceleration) / rms(acceleration) for each in (published, ours))
    return (
        f"{text}\n\nThe published model is force = M q'' + Fv q' + Fc sign(q') + offset. On the test "
        f"record it leaves {theirs:.1%} of the smoothed acceleration, and the equation above leaves "
        f"{own:.1%}. These constants of the published form come nearest to that equation there:\n\n"
        + markdown_table(["Constant", "Published", "Nearest", "Difference"], rows)
    )


def pendulum(name: str, angles: list[str], speeds: list[str]) -> str:
    train, test = (
        [run for _, run in read(f"{name}_{part}").groupby("segment")] for part in ("train", "test")
    )
    model, text = identify([run[angles] for run in train], [run.t for run in train])
    misses = [
        model.simulate(run[angles + speeds].values[0], run.t)[:, : len(angles)] - run[angles].values
        for run in test
    ]
    typical, largest = max(map(rms, misses)), max(abs(each).max() for each in misses)
    return (
        f"From the first row of each of the {len(test)} test segments, a free simulation misses the angles "
        f"by at most {typical:.3f} rad in root mean square, and {largest:.3f} rad at any time. {text}"
    )


def main(argv: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(argv).quick
    parts = [
        'Only the order, the controls and `functions="auto"` are given. The method was developed on these '
        "machines.",
        f"## EMPS positioning system\n\n{emps()}",
    ]
    if not quick:
        single = pendulum("pendulum_single", ["theta"], ["omega"])
        double = pendulum("pendulum_double", ["theta1", "theta2"], ["omega1", "omega2"])
        parts += [f"## Silverbox circuit\n\n{silverbox()}", f"## Single pendulum\n\n{single}"]
        parts += [f"## Double pendulum\n\n{double}"]
    publish("rigs", "\n\n".join(parts), quick=quick)


if __name__ == "__main__":
    main()
