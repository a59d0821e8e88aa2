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
# # TRADES on two manifolds
#
# **Does the latent term help other kinds of adversarial training, and does it help on real
# images?**
#
# Lin et al. {cite}`lin` add it to TRADES {cite}`zhang`, and collect every method in their Table 5.
# This chapter regenerates that table, checks that its attacks can be believed, and then leaves
# the manifold for the photographs that it was made from.
#
# You need [DMAT](dmat.ipynb). With stored results the chapter runs in under a minute.

# %% tags=["parameters", "hide-cell"]
profile = "standard"  # quick, standard, paper, or a TOML file
# Each None takes the value of the profile. Attack budgets retrain nothing:
epsilon = None  # L∞, on pixels in [0, 1]
eta = None  # L∞, on latents, in raw W
# Training settings:
train_epsilon = None  # as epsilon
train_eta = None  # as eta
beta = None  # the weight of each KL term in TRADES
seeds = None  # how many seeds of AT and DMAT
images = "bundled"  # in Figure 3: "bundled" (generated images) or "dataset" (the originals)
# A model of your own, to add to Table 5:
checkpoint = None  # a safetensors or state-dict file
network = None  # the module:function that builds it; None is the book's small ResNet

# %% tags=["hide-input"]
import pandas as pd
import torch
from torch import nn
from torch.nn.functional import cross_entropy

import advgeo
from advgeo.attacks import OMPGD, PGD, smallest_budget
from advgeo.attacks.unforeseen import UNFORESEEN
from advgeo.book import open_chapter, say, show, table
from advgeo.book.dmat import (
    CELL_NOTE,
    FITTED_NOTE,
    accuracy_cells,
    claim_cells,
    dmat_study,
    readers_model,
)
from advgeo.evaluation.sanity import masking_checks
from advgeo.plots import dmat as plots
from advgeo.plots import tables
from advgeo.plots.images import image_grid
from advgeo.studies.dmat import claims, quoted
from advgeo.studies.dmat.claims import Lead
from advgeo.studies.dmat.scores import breaking_attack
from advgeo.studies.dmat.study import FIGURE_3, REPEATED, TABLE_5
from advgeo.training import TRADES

chapter = open_chapter(
    profile=profile,
    epsilon=epsilon,
    eta=eta,
    train_epsilon=train_epsilon,
    train_eta=train_eta,
    beta=beta,
    seeds=seeds,
    images=images,
    checkpoint=checkpoint,
    network=network,
)
study = dmat_study(chapter)
settings, store = study.settings, study.store
yours = readers_model(chapter, study)

# %% [markdown]
# ## The whole table at a glance

# %% tags=["remove-input"]
verdicts = study.verdicts(TABLE_5)
attacks = ["PGD", "OM-PGD", *UNFORESEEN]
in_paper = [name for name in TABLE_5 if name in quoted.ACCURACIES.index]
accuracy = 100 * verdicts.groupby("model").mean()
papers, ours = quoted.ACCURACIES.loc[in_paper, attacks], accuracy.loc[in_paper, attacks]
show(
    plots.side_by_side(papers, ours),
    f"""**Accuracy in % of each method under each attack.** The first two attacks are known to some
    of the methods, and the other six to none. Each panel has its own colour scale. The rank
    correlation between the two, over all cells, is
    {papers.stack().corr(ours.stack(), method="spearman"):.2f}.""",
    alt="Two heat maps of seven training methods by eight attacks, the paper's and ours.",
)

# %% [markdown]
# ## The loss
#
# AT asks for the right *label* on attacked images. TRADES asks for the right label on the clean
# image, and separately for the same *prediction* nearby. The paper's Eq. 4 asks that on the
# manifold too:
#
# $$
# \begin{aligned}
# \mathcal{L} = \mathcal{L}_\text{CE}(f(x), y)
#   &+ \beta \max_{\|\delta\|_\infty \le \varepsilon}
#      \mathrm{KL}\big(p(x) \,\|\, p(x + \delta)\big) \\
#   &+ \beta \max_{\|s\|_\infty \le \eta}
#      \mathrm{KL}\big(p(x) \,\|\, p(g(w + s))\big).
# \end{aligned}
# $$ (trades-dmat)
#
# The first line is TRADES, and both lines are TRADES-DMAT. The supplement gives neither $\beta$
# nor the direction of the divergence, and that part of its code was not released. We follow the
# original TRADES, with $\beta = 6$ by default.

# %%
generator, model = study.manifold.generator(), study.model("TRADES-DMAT")
x, y, w = study.examples()
eta = study.latent_budget(settings.eta).value(store)

pixel = PGD(settings.epsilon, steps=5, objective="kl", seed=0)
along = OMPGD(generator, eta, steps=5, objective="kl", seed=0)


def divergence(attack):
    log_p, log_q = model(x).log_softmax(1), model(attack(model, x, y, w).inputs).log_softmax(1)
    return (log_p.exp() * (log_p - log_q)).sum(1).mean()


loss = cross_entropy(model(x), y) + settings.beta * (divergence(pixel) + divergence(along))
torch.testing.assert_close(TRADES(pixel, along, settings.beta)(model, x, y, w), loss)

# %% [markdown]
# This is the divergence of {eq}`kl` again. For small budgets TRADES therefore penalises
# $\tfrac12 \delta^\top G_x \delta$ in its worst direction: it is the suppression of the input's
# Fisher matrix that [EVS](evs.ipynb) set out to be (Exercise 1).
#
# ## Table 5

# %% tags=["remove-input"]
table(
    accuracy_cells(study, verdicts, ["Clean", *attacks, "APGD", "Worst"]),
    f"""**The paper's Table 5**, on {len(verdicts.loc["AT"].loc[0]):,} projected test images.
    {CELL_NOTE} {FITTED_NOTE} *Worst* counts the images that survive all nine attacks.
    *Random-latent* is our control.""",
)

# %% tags=["remove-input"]
by_seed = verdicts.loc[list(REPEATED)].assign(Unseen=lambda v: v[list(UNFORESEEN)].mean(axis=1))
shown = ["Clean", "PGD", "OM-PGD, η / 2", "OM-PGD", "OM-PGD, η × 2", "Unseen"]
table(
    by_seed.groupby(["model", "seed"])[shown].mean().groupby("model").agg(tables.percent),
    f"""**The spread over {tables.seeds(settings.seeds)}**: mean ± standard deviation, in %.
    The latent attack is also shown at half and at twice its calibrated budget.""",
)

# %% tags=["remove-input"]
table(
    claim_cells(
        verdicts,
        [
            *claims.OTHER_METHODS,
            Lead("The latent term costs TRADES under PGD", "TRADES", "TRADES-DMAT", ["PGD"]),
        ],
    ),
    "**Gaps in points**, with the intervals and verdicts of [the last chapter](dmat.ipynb).",
)

# %% [markdown]
# ## Your row
#
# Train any network on [the data set](../book/om-imagenet-data.md), from RGB images in $[0, 1]$ to
# its ten logits, and pass `-p checkpoint mine.pt -p network my_module:build` to this chapter. It
# scores your model on the same test images at the same frozen budgets. Once the profile's
# results are stored, it trains nothing.

# %% tags=["hide-input"]
if yours is not None:
    both = pd.concat([verdicts, study.verdicts_of("Yours", yours)])
    table(
        accuracy_cells(study, both, ["Clean", *attacks, "APGD", "Worst"]),
        "**Table 5 with your model** in the last row.",
    )
    kinds = {"on clean images": ["Clean"], "under PGD": ["PGD"], "under OM-PGD": ["OM-PGD"]}
    against = [
        Lead(f"Yours beats {rival} {words}", "Yours", rival, columns)
        for rival in ("AT", "DMAT", "TRADES-DMAT")
        for words, columns in (kinds | {"on unseen attacks": UNFORESEEN}).items()
    ]
    table(claim_cells(both, against, with_paper=False), "**Paired tests**: your lead, in points.")
    table(
        tables.check_cells(masking_checks(both.loc["Yours"].groupby("seed").mean())),
        "**Checks for masked gradients** on your model, which the next section explains.",
    )

# %% [markdown]
# ## Can the attacks be believed?
#
# A model can look robust merely because its gradients mislead the attack. That leaves signs: more
# steps or a larger budget seem to *help* it, a better attack finds much more, or some images
# survive an attack that may change every pixel at will.

# %% tags=["remove-input"]
table(
    tables.check_cells(masking_checks(verdicts.groupby(["model", "seed"]).mean())),
    """**Checks for masked gradients**, for the worst model and seed of Table 5. The first four
    rows give the stronger attack's accuracy minus the weaker one's.""",
)

# %% [markdown]
# ## Natural images
#
# So far every test image was a projection. The same models, with the same budgets, now meet the
# originals, which have detail that they never saw and no latent to attack.

# %% tags=["remove-input"]
natural = study.verdicts(TABLE_5, natural=True)
table(
    accuracy_cells(study, natural, ["Clean", "PGD", *UNFORESEEN, "Worst"], with_paper=False),
    f"""**Accuracy in % on the unprojected test images** (seed 0), with 95% Wilson intervals.
    {FITTED_NOTE}""",
)

# %% tags=["remove-input"]
table(
    claim_cells(
        natural,
        [
            *claims.NATURAL,
            Lead("TRADES-DMAT beats TRADES on unseen attacks", "TRADES-DMAT", "TRADES"),
        ],
        with_paper=False,
    ),
    "**Gaps on natural images**, in points. The paper claims a gain; its supplement has no table.",
)

# %% [markdown]
# The paper's Figure 3 shows that DMAT "needs stronger distortions to break". An attack with a fixed
# budget cannot show that, since it spends the whole budget on every model. So we search for the
# smallest $L_2$ step that breaks each image.

# %% tags=["remove-input"]
originals = chapter.parameters.images == "dataset"
pictures, labels, _ = study.examples(read_by=FIGURE_3, natural=originals)
search = breaking_attack(steps=min(10, settings.known_steps), side=pictures.shape[-1])
found = {name: smallest_budget(search, study.model(name), pictures, labels) for name in FIGURE_3}
show(
    image_grid(
        {"image": pictures} | plots.heat_maps(pictures, {n: f.inputs for n, f in found.items()}),
        notes={name: [f"{eps:.2f}" for eps in f.eps] for name, f in found.items()},
    ),
    f"""**The paper's Figure 3: the smallest distortion that breaks each model.** Brighter is
    larger, on one scale, and under each map is its L2 length. The images are
    {"natural test images" if originals else "drawn by the generator"}; the `images` parameter
    switches between the two.""",
    alt="Small images above heat maps of the perturbations that break three models.",
)

# %% tags=["remove-input"]
distances = study.distances()
show(
    plots.survival(distances),
    f"**Accuracy against the L2 budget** on all {len(distances):,} natural test images (seed 0).",
    alt="Three falling curves of accuracy against budget, for Normal, AT and DMAT.",
)
further, both_right = claims.needs_more(distances, "DMAT", "AT")
medians = distances[distances > 0].median()
say(
    f"""Among the images that it reads correctly, the median step is {medians["Normal"]:.2f} for
    Normal, {medians["AT"]:.2f} for AT and {medians["DMAT"]:.2f} for DMAT. Of the {both_right:,}
    that AT and DMAT both read correctly, ties aside, DMAT needs the longer step on
    {further.value:.0%} (95% interval {further.low:.0%} to {further.high:.0%}), where chance would
    give half. For these two models the verdict is: *{claims.reading(further, 0.5)}*."""
)

# %% [markdown]
# ## Exercises
#
# **1. TRADES and the Fisher matrix.** With a tiny $L_2$ budget $\varepsilon$, what does the
# divergence in {eq}`trades-dmat` tend to?
#
# :::{dropdown} Solution
# By {eq}`fisher`, its maximum is $\tfrac12 \lambda_1 \varepsilon^2$, reached along the top
# eigenvector. The attack's gradient is $G_x \delta$, so PGD with long steps is a power iteration.
# :::

# %% tags=["hide-cell"]
smooth = nn.Sequential(nn.Linear(6, 16), nn.Tanh(), nn.Linear(16, 3)).double()
points, classes = torch.randn(8, 6, dtype=torch.float64), torch.zeros(8, dtype=torch.long)
power = PGD(1e-3, step_size=1.0, steps=100, norm="l2", bounds=None)
penalty = TRADES(power, beta=1)(smooth, points, classes) - cross_entropy(smooth(points), classes)
expected = advgeo.fisher.spectrum(smooth, points).values.mean() * 1e-6 / 2
torch.testing.assert_close(penalty, expected, rtol=0.02, atol=0)

# %% [markdown]
# **2. Why start at random?** What would the attack in {eq}`trades-dmat` do from $\delta = 0$?
#
# :::{dropdown} Solution
# Nothing. The divergence has its minimum there, so its gradient is zero and the attack never
# leaves. Cross-entropy has no such trap, which is why FGSM can start from the image itself.
# :::

# %% tags=["hide-cell"]
delta = torch.zeros_like(points, requires_grad=True)
log_p, log_q = smooth(points).log_softmax(1), smooth(points + delta).log_softmax(1)
(gradient,) = torch.autograd.grad((log_p.exp() * (log_p - log_q)).sum(), delta)
assert gradient.abs().max() < 1e-12
