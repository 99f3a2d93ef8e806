"""Thirty formulas from other sciences than physics, written before the search and not used to develop it."""

Ranges = dict[str, tuple[float, float]]

OTHER_SCIENCES: dict[str, tuple[str, Ranges]] = {
    "Gompertz growth": ("52*exp(-4.1*exp(-0.37*t))", {"t": (0, 15)}),
    "von Bertalanffy weight": ("8.3*(1 - exp(-0.31*t))**3", {"t": (0.5, 14)}),
    "Ricker recruitment": ("3.4*S*exp(-0.012*S)", {"S": (5, 350)}),
    "Holling type III": ("14*N**2/(230 + N**2)", {"N": (1, 70)}),
    "Beddington-DeAngelis": ("0.8*N*P/(1 + 0.25*N + 0.6*P)", {"N": (1, 20), "P": (0.5, 8)}),
    "Haldane inhibition": ("0.9*S/(2.5 + S + S**2/18)", {"S": (0.2, 50)}),
    "competitive inhibition": ("31*S/(S + 1.7*(1 + J/0.6))", {"S": (0.2, 15), "J": (0, 3)}),
    "dose and response": ("12 + 85/(1 + (4.2/d)**1.7)", {"d": (0.2, 30)}),
    "Bateman absorption": ("0.21*D*(exp(-0.18*t) - exp(-1.3*t))", {"D": (50, 400), "t": (0.1, 16)}),
    "Du Bois surface": ("0.007184*W**0.425*H**0.725", {"W": (10, 120), "H": (80, 200)}),
    "Cockcroft-Gault": ("(140 - age)*W/(72*c)", {"age": (20, 90), "W": (45, 120), "c": (0.6, 3)}),
    "Henderson-Hasselbalch": ("6.1 + 0.4343*log(b/(0.03*p))", {"b": (10, 40), "p": (20, 80)}),
    "Nernst": ("0.34 - 4.31e-5*T*log(Q)", {"T": (275, 370), "Q": (0.01, 50)}),
    "Eyring": ("2.08e10*T*exp(-7400/T)", {"T": (280, 380)}),
    "Debye-Hueckel": ("-0.509*z**2*sqrt(s)/(1 + 1.3*sqrt(s))", {"z": (1, 3), "s": (0.001, 0.5)}),
    "van der Waals": ("0.0831*T/(V - 0.043) - 3.64/V**2", {"T": (310, 500), "V": (0.1, 1)}),
    "second-order decay": ("c/(1 + 0.27*c*t)", {"c": (0.5, 4), "t": (0, 12)}),
    "Magnus vapour pressure": ("6.11*exp(17.6*T/(243 + T))", {"T": (-30, 50)}),
    "Manning flow": (
        "A*R**(2/3)*sqrt(S)/n",
        {"A": (1, 9), "R": (0.3, 3), "S": (0.001, 0.02), "n": (0.01, 0.05)},
    ),
    "Horton infiltration": ("1.2 + 6.4*exp(-0.85*t)", {"t": (0, 6)}),
    "wind profile": ("2.44*u*log(z/0.07)", {"u": (0.1, 0.9), "z": (0.5, 60)}),
    "soil temperature": ("11 + 9*exp(-0.45*z)*sin(0.0172*t - 0.45*z)", {"z": (0, 4), "t": (0, 730)}),
    "seasonal trend": ("315 + 1.4*t + 3.1*sin(6.283*t + 0.6)", {"t": (0, 8)}),
    "light saturation": ("7.5*tanh(0.011*E) - 0.8", {"E": (0, 400)}),
    "Cobb-Douglas": ("1.3*K**0.28*L**0.64", {"K": (5, 200), "L": (10, 150)}),
    "annuity": ("P*r/(1 - exp(-r*n))", {"P": (1, 9), "r": (0.01, 0.12), "n": (3, 30)}),
    "economic order quantity": ("sqrt(2*D*K/h)", {"D": (100, 900), "K": (5, 60), "h": (0.5, 4)}),
    "queue waiting time": ("a/(s*(s - a))", {"a": (1, 4), "s": (4.5, 9)}),
    "Fitts's law": ("0.23 + 0.24*log(1 + D/W)", {"D": (2, 40), "W": (0.5, 6)}),
    "two-factor logit": ("1/(1 + exp(3.2 - 0.09*a - 0.7*b))", {"a": (0, 60), "b": (-3, 4)}),
}
