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
# # Fisher information on the manifold
#
# **What does the Fisher matrix say about attacks along a manifold?**
#
# One paper finds a classifier's most sensitive direction among the pixels. The other moves along a
# generator's manifold. This chapter joins the two, and then takes up the Fisher paper's own future
# work. **Everything here is ours: neither paper claims it.**
#
# You need [the Fisher matrix](fim.ipynb), [OM-ImageNet](om_imagenet.ipynb) and [the tests of
# OPP](probes.ipynb). With stored results the chapter runs in under a minute.
#
# The models are those of [Lin et al.'s Table 5](trades_dmat.ipynb) {cite}`lin`. *Normal* trains on
# clean images, *AT* and *TRADES* against pixel attacks, and *OM-AT* against steps in the latent.
# *DMAT* and *TRADES-DMAT* train against both, and *Random-latent* is DMAT with a random step.

# %% tags=["parameters", "hide-cell"]
profile = "standard"  # quick, standard, paper, or a TOML file
eta = None  # attack budget: L∞, on latents, in raw W; None takes the calibrated one

# %% tags=["hide-input"]
import torch
from torch import nn

import advgeo
from advgeo.attacks import OMOSSA
from advgeo.book import open_chapter, say, show, table
from advgeo.book.bridge import bridge_study, eigenvalue_cells, prediction_cells
from advgeo.evaluation.estimates import Estimate
from advgeo.manifold.tangent import jacobian
from advgeo.models import PullBack, haar_orthogonal
from advgeo.plots import bridge as plots
from advgeo.plots import tables
from advgeo.plots.fooling import fooling_curves
from advgeo.plots.images import image_grid
from advgeo.studies.bridge import findings
from advgeo.studies.bridge.latent import EQUAL_COST, LONG, equal_cost_steps
from advgeo.studies.bridge.rotations import expected_squared_cosine
from advgeo.studies.dmat.study import TABLE_5
from advgeo.studies.fisher_paper.quoted import EPSILON

chapter = open_chapter(profile=profile, eta=eta)
study = bridge_study(chapter)
dmat = study.dmat

# %% [markdown]
# ## Pulling the matrix back
#
# A latent step $s$ changes the image by about $Js$, where $J$ is the generator's
# Jacobian at $w$. Put that into {eq}`fisher`:
#
# $$
# \mathrm{KL}\big(p(g(w)) \,\|\, p(g(w + s))\big) \approx \tfrac12\, s^\top G_w s,
# \qquad G_w = J^\top G_x J .
# $$ (latent-fisher)
#
# $G_w$ is the Fisher matrix of the classifier composed with the generator, so it needs no new
# solver. Here it is both ways, for one image. The first never forms $J$.

# %%
generator, model = dmat.manifold.generator(), dmat.model("DMAT")
x, y, w = dmat.examples(read_by=["DMAT"])

top = advgeo.fisher.spectrum(PullBack(model, generator), w)

J = jacobian(generator, w[0])
step = J @ top.vectors[0, 0].flatten()
image = J.T @ advgeo.fisher.matvec(model, x[:1], step.view_as(x[:1])).flatten()
assert (image / top.values[0] - top.vectors[0, 0].flatten()).norm() < 0.01

# %% [markdown]
# A step along its top eigenvector is the on-manifold spectral attack, *OM-OSSA*. Its budget is an
# $L_2$ length. We give it $\eta \sqrt{m}$, which is how far the corners of OM-PGD's box lie in $m$
# latent dimensions.

# %%
eta = dmat.latent_budget(dmat.settings.eta).value(study.store)
radius = eta * w[0].numel() ** 0.5
along = OMOSSA(generator, radius)(model, x, y, latents=w).inputs

# %% tags=["remove-input"]
in_pixels = advgeo.fisher.spectrum(model, x).vectors[:, 0]
show(
    image_grid(
        {"g(w)": x, "OM-OSSA": along, "its change": along - x, "OSSA's": in_pixels},
        titles=[dmat.manifold.source.class_names[label] for label in y],
        signed=["its change", "OSSA's"],
    ),
    """**The most sensitive directions of the DMAT model**, on the manifold and in pixels. The last
    two rows are scaled up, with grey for no change. The generator drew all the images.""",
    alt="Ten generated images, their attacked versions, and two rows of coloured differences.",
)

# %% [markdown]
# ## Is it a good attack?
#
# Every rival below may go equally far. OM-FGSM goes from $w$ to a corner of the box (unlike
# `OMFGSM`, it has no random start), *gradient* follows the loss's gradient itself, and OM-PGD
# searches the whole $L_2$ ball. OM-OSSA needs a backward pass for each class but one, so we also
# give OM-PGD just that much work.

# %% tags=["remove-input"]
races = study.races()
steps = {EQUAL_COST: equal_cost_steps(len(y)), LONG: dmat.settings.known_steps}
attacks = ["noise", "OM-FGSM", "OM-OSSA", "gradient", *steps]
accuracy = races.groupby("model", sort=False)[["Clean", *attacks]].agg(tables.share_cell)
table(
    accuracy.rename(columns={EQUAL_COST: f"OM-PGD-{steps[EQUAL_COST]}", LONG: "OM-PGD, long"}),
    f"""**Accuracy in % under latent attacks of equal length**, with 95% Wilson intervals, on
    {len(races.loc["AT"]):,} test images. Lower means a stronger attack. OM-PGD-{steps[EQUAL_COST]}
    costs as much as OM-OSSA, and the long one has {steps[LONG]} steps. The ball's radius is
    {radius:.2f}. It holds the box of η = {eta:.3g}, so it is the harder threat model.""",
)
leads = {rival: tables.with_interval(findings.lead(races, rival), 1) for rival in attacks}
say(
    f"""Averaged over the models, OM-OSSA's lead in points is {leads["OM-FGSM"]} over OM-FGSM,
    {leads["gradient"]} over the gradient, and {leads[EQUAL_COST]} over OM-PGD at equal cost.
    The gradient takes one backward pass. It is hard to beat for the same reason as in pixels:
    with two likely classes, [it is the top eigenvector](ossa.ipynb) (Exercise 1 there)."""
)

# %% [markdown]
# ## Does the pixel attack leave the manifold?
#
# The columns of $J$ span the *tangent space*: all that a small latent step can add to the image. A
# random direction has a share of its squared length there equal to that space's dimension over the
# number of pixel values. Any smooth pattern has more, because the generator draws smooth images. So
# our second control is the same model's eigenvector at another image.

# %% tags=["remove-input"]
shares = study.tangents()
one = shares.loc["Normal"]
show(
    plots.tangent_shares(shares),
    f"""**How much of the top pixel-space eigenvector lies along the manifold**: means over
    {len(one)} test images, with 95% intervals. The tangent space has a median dimension of
    {one["rank"].median():.0f} among {x[0].numel():,} pixel values, which predicts
    {one["rank"].mean() / x[0].numel():.1%} for a random direction. We measure
    {one["noise"].mean():.1%}.""",
    alt="A point for each of eight models, and for a control, right of a line for random noise.",
)
own = {
    name: tables.with_interval(Estimate.of_mean(100 * shares.loc[name, "own"]), 0)
    for name in ("Normal", "AT", "OM-AT (PGD)", "DMAT")
}
excess = 100 * (shares["own"] - shares["other"])
beyond = {name: tables.with_interval(Estimate.of_mean(excess[name]), 1) for name in own}
say(
    f"""In percent, the share is {own["Normal"]} for Normal, {own["AT"]} for AT,
    {own["OM-AT (PGD)"]} for OM-AT and {own["DMAT"]} for DMAT. What exceeds another image's
    eigenvector, and so belongs to this image, is {beyond["Normal"]} points for Normal and
    {beyond["AT"]} for AT."""
)

# %% [markdown]
# ## What training does to the eigenvalue
#
# $\lambda_1$ of $G_x$ is the sensitivity to any pixel step, and $\lambda_1$ of $G_w$ to steps along
# the manifold. They have different units, so compare each with the Normal model's. Both also fall
# when a model is merely very sure of itself, or when its logits merely shrink. So the table shows
# the *softmax margin*: the largest probability less the second.

# %% tags=["remove-input"]
geometry = study.geometry()
table(
    eigenvalue_cells(geometry, TABLE_5),
    f"""**The mean top eigenvalue** over {len(geometry.loc["AT"])} test images, and its factor
    against Normal's, with a paired 95% bootstrap interval. Each model is one training run.""",
)
at, om_at = (findings.eigenvalue_factor(geometry, n, "latent").value for n in ("AT", "OM-AT (PGD)"))
margins = geometry.groupby("model")["margin"].median()
say(
    f"""AT never sees a latent step, and leaves {at:.0%} of Normal's latent eigenvalue.
    OM-AT, which trains on nothing else, leaves {om_at:.0%}. The median margin is below
    Normal's for {(margins < margins["Normal"]).sum()} of the other {len(margins) - 1} models.
    There, part of the fall may be smaller logits and not a further boundary."""
)

# %% [markdown]
# ## Does the eigenvalue say which images are fragile?
#
# For each image we search for the shortest $L_2$ step that breaks the model. A large eigenvalue
# should mean a short step. The margin is the baseline to beat, since it costs no gradient at all.

# %% tags=["remove-input"]
show(
    plots.predictors(geometry, ["Normal", "AT", "DMAT"]),
    "**Two predictors of the smallest breaking step in pixels**, on correctly read test images.",
    alt="Two scatter plots: the step falls as the eigenvalue grows, and rises with the margin.",
)

# %% tags=["remove-input"]
predictions = {
    (space, name): findings.prediction(geometry, name, space)
    for space in findings.SPACES
    for name in TABLE_5
}
table(
    prediction_cells(predictions),
    """**Rank correlation with the smallest breaking step**, with 95% bootstrap intervals. The
    eigenvalue's sign is turned, so that 1 is perfect for each. *Lead* is their difference. *Both*
    is margin / √λ₁, after Exercise 2; we added it once we had seen the other columns.""",
)
scores = [predictions["pixel", name] for name in TABLE_5]
alone, together = (
    sum(score[rival].value > score["margin"].value for score in scores)
    for rival in ("eigenvalue", "both")
)
say(
    f"""In pixels, the eigenvalue alone ranks the images better than the margin for {alone} of the
    {len(scores)} models. The two together do so for {together}."""
)

# %% [markdown]
# ## A distribution of transformations
#
# The rest of the chapter returns to [OPP](opp.ipynb), on digits. One secret $Q$
# [falls to queries](probes.ipynb). Naddeo et al. {cite}`naddeo` leave a distribution of them as
# future work. We train on several and draw one for each image, so that even the model's owner
# cannot know which an attack will meet.
#
# The known answer to a random defence is to attack its average {cite}`athalye`. We try three
# attackers who have the weights. One picks a single $Q$, one takes each gradient through a fresh
# draw, and one through the mean of the logits over every $Q$. A new draw then scores each of them.

# %% tags=["remove-input"]
drawings = study.drawings().query("attack == 'PGD' and not clipped").rename(columns={"count": "Qs"})
cells = tables.over_seeds(drawings, ["Qs"], "attacker")
clean = drawings.query("attacker == 'transfer'").groupby("Qs")["clean_accuracy"]
cells.insert(0, "accuracy", clean.agg(tables.percent))
table(
    cells,
    f"""**Fooling ratio in % under PGD**, at ε = {study.probes.settings.epsilon:g}, for LeNets that
    draw from that many Qs. *Transfer* attacks an undefended surrogate.
    {tables.spread_note(drawings)}""",
)

# %% [markdown]
# :::{warning}
# This is no way to protect a deployed model either. An attacker can also just send the same image
# again until a draw favours them, which we do not count.
# :::
#
# ## Overlap, against chance
#
# OPP is meant to turn a model's eigenvector $v$ away from the attacker's $u$. How far would a
# random rotation turn it? One of all $d$ pixels gives $\mathbb{E}\,\langle u, Qv \rangle^2 = 1/d$.
# But $Q$ mixes only the $n$ rows. With the two images as $n \times n$ matrices,
# $\langle u, Qv \rangle = \mathrm{tr}(Q v u^\top)$, and so
#
# $$
# \mathbb{E}\,\langle u, Qv \rangle^2 = \frac{\|v u^\top\|_F^2}{n} .
# $$ (rotated-overlap)
#
# That exceeds $1/d$ whenever the two are concentrated in the same few columns, as digits are.

# %%
u, v = (image / image.norm() for image in torch.rand(2, 1, 1, 28, 28))
rotations = torch.stack([haar_orthogonal(28) for _ in range(3000)])
simulated = (u * (rotations[:, None] @ v)).sum((1, 2, 3)).square().mean()
torch.testing.assert_close(simulated, expected_squared_cosine(u, v)[0], rtol=0.1, atol=0)

# %% tags=["remove-input"]
overlaps = study.overlaps()
cells = overlaps.groupby("model", sort=False).agg(tables.mean_and_spread, 4)
ratios = (overlaps["measured"] / overlaps["expected"]).groupby("model")
table(
    cells.assign(ratio=ratios.agg(lambda r: tables.with_interval(Estimate.of_factor(r), 1))),
    f"""**The mean squared cosine between a model's top eigenvector and a surrogate's**, and what
    {{eq}}`rotated-overlap` expects. Cells are means ± standard deviations over
    {tables.seeds(study.probes.settings.seeds)}, and the ratio has a 95% interval. A rotation of all
    the pixels would give {1 / 784:.4f}.""",
)
times = ratios.agg(lambda r: Estimate.of_factor(r).value)
say(f"So Q takes the overlap from {times['undefended']:.0f} times chance to {times['OPP']:.1f}.")

# %% [markdown]
# ## Data that is not images
#
# Nothing in OSSA or OPP needs an image. We try both on two tables from scikit-learn: 178 wines with
# 13 measurements in three classes {cite}`wine`, and 569 tumours with 30 in two {cite}`wdbc`. The
# features are standardised, $Q$ rotates all of them, and the network has one hidden layer.

# %% tags=["remove-input"]
rows = study.tables()
show(
    fooling_curves(rows.query("attack != 'PGD'"), "attack", "model", "table", epsilon=EPSILON),
    f"""**Transfer attacks on tables.** A band spans {tables.seeds(study.settings.table_seeds)},
    each with its own split into halves.""",
    alt="Four panels of fooling ratio against budget, alike with and without OPP.",
)
at_budget = rows.query("epsilon == @EPSILON")
table(
    tables.over_seeds(at_budget, ["table", "model"], "attack"),
    f"""**Fooling ratio in % at ε = {EPSILON:g}**: mean ± standard deviation over the splits. They
    share their rows, so the spread understates how another sample of wines would differ.""",
)

# %% [markdown]
# A dense layer can absorb any rotation, and gradient descent treats every rotation of its input
# alike. So there is nothing for $Q$ to disturb, as with [the MLP on digits](probes.ipynb).
#
# [The claims page](claims.ipynb) gives each question of this chapter a verdict.
#
# ## Exercises
#
# **1. How sensitive can the latent be?** Bound the top eigenvalue of $G_w$ by that of $G_x$. When
# is the bound met? Why can the two eigenvalues not be compared as they stand?
#
# :::{dropdown} Solution
# $s^\top G_w s = (Js)^\top G_x (Js) \le \lambda_1(G_x)\, \|Js\|^2$, so
# $\lambda_1(G_w) \le \|J\|_2^2\, \lambda_1(G_x)$. They are equal if the step that the generator
# stretches most draws the top eigenvector of $G_x$. The factor $\|J\|_2^2$ depends on the latent's
# units: $g(2w)$ draws the same manifold, with four times the eigenvalue. So we compare models only
# within one space.
# :::

# %% tags=["hide-cell"]
small = nn.Sequential(nn.Linear(5, 8), nn.Tanh(), nn.Linear(8, 3))
plane, codes = nn.Linear(2, 5, bias=False).requires_grad_(False), torch.randn(6, 2)
points = plane(codes)
pulled = advgeo.fisher.spectrum(PullBack(small, plane), codes).values[:, 0]
stretch = torch.linalg.matrix_norm(plane.weight, 2) ** 2
assert (pulled <= stretch * advgeo.fisher.spectrum(small, points).values[:, 0]).all()

plane.weight *= 2
rescaled = advgeo.fisher.spectrum(PullBack(small, plane), codes / 2).values[:, 0]
torch.testing.assert_close(rescaled, 4 * pulled)

# %% [markdown]
# **2. The eigenvalue and the distance.** For a linear model of two classes, write the distance to
# the boundary in terms of $\lambda_1$ and the probabilities. Why is $\lambda_1$ alone not enough?
#
# :::{dropdown} Solution
# The distance is $|z| / \|\nabla z\|$, and $\lambda_1 = p_1 p_2 \|\nabla z\|^2$. So it equals
# $|\log(p_1 / p_2)| \sqrt{p_1 p_2 / \lambda_1}$. The eigenvalue has the slope, but it is
# small both far from the boundary and wherever the model is flat. The margin tells the two apart.
# :::

# %% tags=["hide-cell"]
line = nn.Linear(5, 2).requires_grad_(False)
first, second = line(points).softmax(1).T
value = advgeo.fisher.spectrum(line, points).values[:, 0]
distance = line(points).diff()[:, 0].abs() / line.weight.diff(dim=0).norm()
torch.testing.assert_close((first / second).log().abs() * (first * second / value).sqrt(), distance)
