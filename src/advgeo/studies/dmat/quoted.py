"""Lin et al.'s own numbers, in percent. Everything here is quoted, not measured."""

import pandas as pd

from advgeo.attacks.unforeseen import UNFORESEEN

_TABLE_4 = pd.DataFrame.from_dict(
    {
        "DMAT": (77.96, 31.78, 51.19, 56.09, 51.61, 14.31, 51.36),
        "DMAT, ε/2": (79.29, 31.91, 43.45, 52.82, 39.15, 5.84, 43.67),
        "DMAT, ε/4": (79.84, 29.20, 35.35, 49.51, 24.35, 2.71, 32.28),
        "DMAT, η/2": (77.34, 26.35, 49.49, 54.07, 51.63, 13.22, 47.81),
        "DMAT, η/4": (76.24, 22.40, 46.17, 51.28, 50.00, 13.79, 43.85),
    },
    orient="index",
    columns=["Clean", *UNFORESEEN],
)
_TABLE_5 = pd.DataFrame.from_dict(
    {
        "Normal": (0.00, 0.26, 0.03, 0.06, 1.20, 0.03, 0.00, 1.70),
        "AT": (38.88, 7.23, 19.76, 46.39, 50.32, 50.43, 10.23, 41.98),
        "OM-AT (FGSM)": (0.03, 20.19, 11.12, 13.82, 34.07, 1.50, 0.26, 2.27),
        "OM-AT (PGD)": (0.25, 27.53, 22.39, 28.38, 48.74, 5.19, 0.49, 5.92),
        "DMAT": (37.86, 20.53, 31.78, 51.19, 56.09, 51.61, 14.31, 51.36),
        "TRADES": (46.06, 8.92, 18.14, 47.63, 53.32, 54.33, 14.06, 46.36),
        "TRADES-DMAT": (42.57, 26.82, 30.64, 46.62, 56.38, 53.43, 23.62, 55.09),
    },
    orient="index",
    columns=["PGD", "OM-PGD", *UNFORESEEN],
)
ACCURACIES = _TABLE_5.combine_first(_TABLE_4)

# Table 3 in this package's units, at 256 px: as printed, and as the authors' code configures it.
BUDGETS = pd.DataFrame.from_dict(
    {
        "Fog": ("128/255", "128/255"),
        "Snow": ("0.062", "0.0625"),
        "Elastic": ("", "0.5"),
        "Gabor": ("12.5/255", "12.5/255"),
        "JPEG": ("", "1024"),
        "L2": ("1200/255", "600/255"),
    },
    orient="index",
    columns=["printed", "authors' code"],
)
