"""Naddeo et al.'s own numbers. Everything here is quoted, not measured."""

import pandas as pd

EPSILON = 0.3  # the budget of Table II

# Table I for MNIST: accuracy, and seconds of training on eight GPUs.
TABLE_1 = {"undefended": (0.9824, 349), "OPP": (0.9448, 345)}

# Table II: fooling ratios in percent at ε = 0.30, by attack and by how the model was trained.
TABLE_2 = {
    ("transfer", "FGSM", "plain"): "OPP 15",
    ("transfer", "FGSM", "augmented"): "EVS 34",
    ("transfer", "OSSA", "plain"): "OPP 28",
    ("transfer", "OSSA", "augmented"): "EVS 52",
}

# The curves stored in the authors' repository, naddeok96/FIM, in percent. Figure 3 draws the
# augmented undefended model and the plain OPP one; Table I reports the augmented OPP one.
_BUDGETS = 0.05, 0.10, 0.15, 0.20, 0.30, 0.50, 1.0
_CURVES = {
    ("undefended", "augmented", "FGSM"): (0.7, 3.1, 7.3, 13.6, 31.0, 66.8, 92.8),
    ("undefended", "augmented", "OSSA"): (-2.6, 3.2, 13.3, 26.3, 52.6, 77.8, 87.2),
    ("OPP", "plain", "FGSM"): (-0.1, 1.0, 3.0, 5.6, 14.8, 42.3, 85.9),
    ("OPP", "plain", "OSSA"): (0.3, 2.6, 6.4, 12.2, 27.6, 56.5, 80.2),
    ("OPP", "augmented", "FGSM"): (2, 6, 11, 17, 36, 66, 89),
    ("OPP", "augmented", "OSSA"): (3, 9, 16, 25, 44, 68, 82),
}

# The same for CIFAR-10, where Table II prints the values of OPP and EVS at ε = 0.15.
CIFAR_TABLE_1 = {"undefended": (0.9327, 16_424), "OPP": (0.7682, 19_442)}
_CIFAR_CURVES = {
    ("undefended", "augmented", "FGSM"): (19, 36, 49, 58, 73, 84, 87),
    ("undefended", "augmented", "OSSA"): (23, 31, 37, 42, 55, 72, 84),
    ("OPP", "augmented", "FGSM"): (6, 15, 25, 35, 51, 67, 77),
    ("OPP", "augmented", "OSSA"): (7, 15, 24, 32, 46, 63, 73),
    ("EVS", "augmented", "FGSM"): (22, 38, 49, 59, 71, 81, 86),
    ("EVS", "augmented", "OSSA"): (24, 32, 38, 45, 55, 71, 82),
}


def _frame(curves: dict) -> pd.DataFrame:
    rows = [
        (*labels, "transfer", epsilon, ratio / 100)
        for labels, ratios in curves.items()
        for epsilon, ratio in zip(_BUDGETS, ratios, strict=True)
    ]
    columns = ["defence", "training", "attack", "access", "epsilon", "fooling_ratio"]
    return pd.DataFrame(rows, columns=columns)


CURVES, CIFAR_CURVES = _frame(_CURVES), _frame(_CIFAR_CURVES)
