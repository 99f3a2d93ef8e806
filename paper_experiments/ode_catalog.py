"""Systems that are not polynomial, as textbooks give them, with constants and starts of our own.

Each has its right-hand sides and two starts, and is solved on [0, 10] like those of ODEBench.
"""

Catalog = dict[str, tuple[list[str], list[list[float]]]]

# These were used in developing the search.
DEVELOPMENT: Catalog = {
    "chemostat": (
        ["2.5 - 0.5*x_0 - 2.4*x_0*x_1/(0.8 + x_0)", "1.3*x_0*x_1/(0.8 + x_0) - 0.5*x_1"],
        [[5, 0.1], [0.2, 3.5]],
    ),
    "Rosenzweig-MacArthur": (
        ["2*x_0 - 0.4*x_0**2 - 3*x_0*x_1/(1.2 + x_0)", "2*x_0*x_1/(1.2 + x_0) - 0.9*x_1"],
        [[3, 0.4], [0.8, 1.4]],
    ),
    "toggle switch": (["3.2/(1 + x_1**2) - 0.8*x_0", "2.6/(1 + x_0**2) - 0.7*x_1"], [[0.1, 0.6], [5, 3]]),
    "repressilator": (
        ["9/(1 + x_2**3) - 1.5*x_0", "9/(1 + x_0**3) - 1.5*x_1", "9/(1 + x_1**3) - 1.5*x_2"],
        [[0.2, 1, 3], [4, 0.5, 0.1]],
    ),
    "logarithmic growth": (["0.5*x_0 - 0.2*x_0*log(x_0)"], [[0.3], [40]]),
    "Hill's switch": (["2.4*x_0**3/(8 + x_0**3) - 0.5*x_0"], [[1.7], [1.3]]),
    "spring with a stop": (["x_1", "-0.15*x_1 - 2*x_0 - 1.2*Abs(x_0 - 0.7)"], [[3, 0], [-1, 3]]),
    "inhibition by a product": (["1.2 - 0.8*x_0", "2*exp(-0.7*x_0*x_1) - 0.5*x_1"], [[4, 0.1], [0.1, 3]]),
    "shared saturation": (["1 - 0.4*x_0", "2*x_0*x_1/(1 + 0.5*x_0 + 0.8*x_1) - x_1"], [[9, 0.1], [0.1, 6]]),
    "Gompertz tumour": (["-0.6*x_0*log(x_0/40)"], [[0.5], [95]]),
    "three coupled phases": (
        [
            "1.1 + 0.6*sin(x_1 - x_0)",
            "2.3 + 0.6*sin(x_0 - x_1) + 0.5*sin(x_2 - x_1)",
            "0.4 + 0.5*sin(x_1 - x_2)",
        ],
        [[0, 2, 1], [3, 0.5, -1]],
    ),
    "radial orbit": (["x_1", "2.6/x_0**3 - 4/x_0**2"], [[1.3, 0], [0.5, 0.4]]),
    "draining tank": (["0.5 - 0.9*sqrt(x_0)"], [[9], [0.02]]),
    "two neurons": (["-x_0 + 2.2*tanh(x_1)", "-0.6*x_1 - 1.8*tanh(x_0)"], [[3, 2.5], [-4, 1]]),
    "spring with drag": (["x_1", "-3*x_0 - 0.35*x_1*Abs(x_1)"], [[2, 0], [-0.5, 3]]),
    "Thomas": (
        ["3*sin(x_1) - 0.55*x_0", "3*sin(x_2) - 0.55*x_1", "3*sin(x_0) - 0.55*x_2"],
        [[1, 0, -1], [-3, 2, 0.5]],
    ),
    "Toda oscillator": (["x_1", "2*exp(-1.4*x_0) - 2 - 0.1*x_1"], [[2, 0], [-0.8, 1]]),
    "saturable elimination": (["-0.9*x_0", "0.9*x_0 - 2.2*x_1/(1.5 + x_1)"], [[12, 0], [4, 1]]),
    "firing rate": (["-x_0 + 3/(1 + exp(4 - 2.5*x_0))"], [[1.75], [1.55]]),
    "pendulum on a scale": (["x_1", "-2*sin(1.7*x_0) - 0.15*x_1"], [[1.6, 0], [-0.4, 1.5]]),
    "Ricker predation": (
        ["1.8*x_0*exp(-0.4*x_0) - 0.5*x_0*x_1", "0.3*x_0*x_1 - 0.6*x_1"],
        [[6, 0.3], [0.5, 2]],
    ),
}

# These check the search. It was not changed to suit them.
HELD_OUT: Catalog = {
    "von Bertalanffy growth": (["1.9*x_0**(2/3) - 0.8*x_0"], [[0.2], [30]]),
    "Beverton-Holt stock": (["3.1*x_0/(1 + 0.45*x_0) - 0.7*x_0"], [[0.1], [22]]),
    "diode and capacitor": (["1.4 - 0.05*exp(1.6*x_0)"], [[-6], [3.2]]),
    "Adler's phase": (["1.9 - 1.3*sin(x_0) + 0.5*cos(x_0)"], [[0], [2]]),
    "enzyme chain": (
        ["0.8 - 2.1*x_0/(1.3 + x_0)", "2.1*x_0/(1.3 + x_0) - 0.6*x_1"],
        [[8, 0.2], [0.05, 4]],
    ),
    "Griffith's switch": (["x_1 - 0.7*x_0", "3*x_0**2/(2.2 + x_0**2) - 1.1*x_1"], [[0.3, 1.4], [6, 0.1]]),
    "two tanks": (
        ["0.6 - 0.8*sqrt(x_0)", "0.8*sqrt(x_0) - 0.5*sqrt(x_1)"],
        [[6, 0.1], [0.05, 5]],
    ),
    "pendulum in air": (["x_1", "-5.5*sin(x_0) - 0.12*x_1*Abs(x_1)"], [[2.6, 0], [-1, 3]]),
    "smooth friction": (["x_1", "-2.4*x_0 - 0.5*tanh(3*x_1)"], [[3, 0], [-1, 2.5]]),
    "gas piston": (["x_1", "3.5/x_0 - 2 - 0.2*x_1"], [[4, 0], [0.6, 0.5]]),
    "Leslie-Gower": (
        ["1.5*x_0 - 0.2*x_0**2 - 0.6*x_0*x_1", "0.8*x_1 - 1.1*x_1**2/x_0"],
        [[6, 0.2], [0.8, 3]],
    ),
    "Goodwin loop": (
        ["4/(1 + x_2**4) - 0.6*x_0", "1.2*x_0 - 0.9*x_1", "0.7*x_1 - 0.8*x_2"],
        [[0.1, 0.1, 0.1], [3, 0.5, 2.5]],
    ),
}
