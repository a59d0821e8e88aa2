# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # From digits to photographs
#
# **Does orthogonal preprocessing still pay when the images are hard?**
#
# On MNIST a network barely notices $Q$. On CIFAR-10, Naddeo et al. {cite}`naddeo` lose 16 points of
# accuracy to it. This chapter completes their figures and tables, and asks whether what OPP saves
# under attack makes up for that.
#
# You need [OPP](opp.ipynb) and [EVS](evs.ipynb). With stored results the chapter runs in seconds.

# %% tags=["parameters", "hide-cell"]
profile = "standard"  # quick, standard, paper, or a TOML file
epsilon = None  # attack budget of the last section, as a share of the normalised image's length
mu = None  # training: the weight of the EVS penalty
seeds = None  # how many training seeds; None, here and above, takes the profile's
images = "bundled"  # in pictures: "bundled" (scikit-image's photos) or "dataset" (test images)

# %% tags=["hide-input"]
import pandas as pd
import torch

from advgeo.attacks import FGSM, Relative
from advgeo.book import open_chapter, say, show, table
from advgeo.book.fisher_paper import cifar_study, example_photos, table_1
from advgeo.book.probes import clipping_cells, spectrum_cells
from advgeo.plots import tables
from advgeo.plots.fooling import fooling_curves
from advgeo.plots.images import image_grid
from advgeo.studies.fisher_paper import quoted
from advgeo.studies.fisher_paper.cifar import TABLE_2_BUDGETS
from advgeo.studies.fisher_paper.spectra import predictive_power
from advgeo.studies.fisher_paper.study import DEFENCES

chapter = open_chapter(profile=profile, epsilon=epsilon, mu=mu, seeds=seeds, images=images)
study = cifar_study(chapter)
settings = study.settings

# %% [markdown]
# ## What the network sees
#
# The network is MobileNetV2, with two of its strides removed so that a small image is not shrunk to
# a point. One $Q$ serves all three colour channels, so {eq}`opp-layer` never mixes colours:

# %%
classifier = study.model("OPP")
layer = classifier.body[0]
pixels, credit = example_photos(chapter)
x = classifier.normalize(pixels)

rotated = torch.stack([layer.Q @ channel for channel in x.unbind(1)], 1)
torch.testing.assert_close(layer.rotate(x), rotated)

# %% tags=["remove-input"]
show(
    image_grid({"$x$": pixels, "$Qx$": rotated}, signed=["$Qx$"], width=min(8, 1 + 1.1 * len(x))),
    f"**The paper's Figure 1, for colour images.** Grey is zero. {credit}",
    alt="Small colour images above their scrambled versions under Q.",
)

# %% tags=["remove-input"]
network = study.model("undefended").body
read = network(x).argmax(1)
attacked = {
    f"ε = {budget:g}": FGSM(Relative(budget), bounds=None)(network, x, read).inputs
    for budget in (0, 0.15, 0.3, 0.5, 0.7, 0.85, 1)
}
show(
    image_grid(
        {name: classifier.normalize.undo(inputs) for name, inputs in attacked.items()},
        width=min(8, 1 + 0.9 * len(x)),
    ),
    f"""**The paper's Figure 2, for colour images.** FGSM against the undefended network's own
    reading, as the budget grows. The authors put the limit of what the eye misses at 0.3.
    {credit}""",
    alt="Seven rows of small colour images, growing noisier from top to bottom.",
)

# %% [markdown]
# ## What it costs
#
# Our undefended and OPP models share their starting weights and their recipe. The authors' OPP
# model was 1.4 times as wide as their undefended one, and had another optimiser.

# %% tags=["remove-input"]
models = study.accuracies(["undefended", "OPP"])
table(
    table_1(models, quoted.CIFAR_TABLE_1),
    f"""**The paper's Table I, for CIFAR-10: test accuracy in % and training time.**
    {tables.spread_note(models)} Times are on {" / ".join(models["hardware"].unique())}. The paper's
    values are quoted.""",
)

# %% [markdown]
# ## What it buys

# %% tags=["remove-input"]
sweep = study.fooling(DEFENCES).query("attack in ('FGSM', 'OSSA')")
show(
    fooling_curves(
        sweep, lines="defence", columns="attack", epsilon=0.3, quoted=quoted.CIFAR_CURVES
    ),
    """**The paper's Figure 3, for CIFAR-10**, with EVS added. Transfer attacks from an undefended
    surrogate. Crosses are the results stored with the authors' code {cite}`naddeo-code`.""",
    alt="Two panels of fooling ratio against budget for undefended, OPP and EVS models.",
)

# %% [markdown]
# The paper labels its Table II with ε = 0.30, but its CIFAR-10 rows equal the authors' stored
# results at 0.15. We give both budgets.

# %% tags=["remove-input"]
results = pd.concat(study.fooling(DEFENCES, budget) for budget in TABLE_2_BUDGETS)
results = results.query("attack in ('FGSM', 'OSSA')")
theirs = quoted.CIFAR_CURVES.pivot_table("fooling_ratio", ["epsilon", "attack"], "defence")
cells = tables.over_seeds(results, ["epsilon", "attack"], "defence")
cells += (100 * theirs.loc[cells.index, cells.columns]).map(" [{:.0f}]".format)
table(
    cells.rename_axis(["ε", "attack"]),
    f"""**The paper's Table II, for CIFAR-10: fooling ratio in %; lower is safer.**
    {tables.spread_note(results)} In brackets are the authors' stored values, quoted.""",
)

# %% [markdown]
# A fooling ratio is a share of each model's *own* accuracy, so a model that starts lower can have
# the better ratio and still be right less often. What a user sees is the accuracy that is left.

# %% tags=["remove-input"]
table(
    tables.over_seeds(results, ["epsilon", "attack"], "defence", "accuracy").rename_axis(
        ["ε", "attack"]
    ),
    "**Accuracy in % under the same attacks; higher is safer.**",
)

# %% [markdown]
# ## Beyond the paper's attacker
#
# These models also serve for some of the tests that [the next chapter](probes.ipynb) explains and
# runs in full on digits: whether they share an eigenvector, what an attacker with queries or with
# the model achieves, and what remains on valid images.

# %% tags=["remove-input"]
overlaps, trials = study.overlaps(), study.trials()
table(
    spectrum_cells(overlaps),
    f"""**The top eigenvalue λ₁ of the input's Fisher matrix, and its eigenvector's cosine with the
    surrogate's.** {tables.spread_note(trials)}""",
)
power = predictive_power(overlaps, "cosine")["undefended"]
say(
    f"""For the undefended model, an image that the transferred spectral attack fools has a larger
    cosine than one that it does not in {tables.percent(power, 0)}% of such pairs."""
)

# %% tags=["remove-input"]
effort = settings.effort
table(
    clipping_cells(trials, ["access", "attack"], "defence"),
    f"""**Fooling ratio in % at ε = {settings.epsilon:g}, unclipped → clipped to valid pixels.** PGD
    takes {effort.steps} steps, and by queries each costs {effort.queries} of them.""",
)

# %% [markdown]
# :::{warning}
# Only the transfer rows are the paper's threat model. A deployed model also faces the others, so do
# not rely on OPP or EVS to protect one.
# :::
#
# ## Exercises
#
# **1. When does a lower fooling ratio pay?** In the paper, OPP starts from 76.8% and its undefended
# target from 91%. Their fooling ratios under OSSA at ε = 0.3 are 46% and 55%. Which is right more
# often under attack?
#
# :::{dropdown} Solution
# Neither: $76.8 \times 0.54 \approx 41.5$ and $91 \times 0.45 \approx 41$. A defence pays only if
# $(1 - \text{ratio})$ grows by more than the clean accuracy shrinks, and it costs the difference in
# accuracy whenever nobody attacks.
# :::

# %% tags=["hide-cell"]
ratios = theirs.loc[0.3, "OSSA"]
assert abs(0.768 * (1 - ratios["OPP"]) - 0.91 * (1 - ratios["undefended"])) < 0.01

# %% [markdown]
# **2. What does Q leave in view?** Find a statistic of each column that $Qx$ shares with $x$.
#
# :::{dropdown} Solution
# Its length, and more: all inner products between columns, since
# $(QX)^\top QX = X^\top X$. Columns that were alike stay alike, so the images above have stripes.
# :::

# %% tags=["hide-cell"]
torch.testing.assert_close(rotated.mT @ rotated, x.mT @ x, atol=1e-3, rtol=1e-4)
