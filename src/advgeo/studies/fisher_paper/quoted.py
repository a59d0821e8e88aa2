"""Naddeo et al.'s own MNIST numbers. Everything here is quoted, not measured."""

import pandas as pd

# Table I: accuracy, and seconds of training on eight GPUs.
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
CURVES = pd.DataFrame(
    [
        (*labels, "transfer", epsilon, ratio / 100)
        for labels, ratios in _CURVES.items()
        for epsilon, ratio in zip(_BUDGETS, ratios, strict=True)
    ],
    columns=["defence", "training", "attack", "access", "epsilon", "fooling_ratio"],
)
