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
# # Putting the claims to the test
#
# **Why does a rotation weaken transfer, and whom does it stop?**
#
# Naddeo et al. {cite}`naddeo` measure fooling ratios, and explain them: models share an
# eigenvector, OPP turns it, and its matrix is a key. No experiment of theirs tests those
# explanations. This chapter does, by changing one thing at a time.
#
# You need [OPP](opp.ipynb) and [EVS](evs.ipynb). With stored results the chapter runs in seconds.
# Its models' weights are not published, so another `epsilon` trains them again.

# %% tags=["parameters", "hide-cell"]
profile = "standard"  # quick, standard, paper, or a TOML file
epsilon = None  # attack budget: the step's L2 length, as a share of the normalised image's
seeds = None  # how many training seeds; None, here and above, takes the profile's

# %% tags=["hide-input"]
import math

import pandas as pd
import torch
from torch import nn

import advgeo
from advgeo.attacks import QueriesOnly
from advgeo.book import open_chapter, say, show, table
from advgeo.book.probes import clipping_cells, probe_study, spectrum_cells
from advgeo.plots import probes as plots
from advgeo.plots import tables
from advgeo.studies.fisher_paper.attacked import APGD_TARGETS
from advgeo.studies.fisher_paper.probes import KEYLESS
from advgeo.studies.fisher_paper.spectra import predictive_power
from advgeo.training import TracePenalty

chapter = open_chapter(profile=profile, epsilon=epsilon, seeds=seeds)
study = probe_study(chapter)
settings = study.settings
effort = settings.effort

# %% [markdown]
# ## Do models share their top eigenvector?
#
# For each test digit, take the top eigenvector of a model and that of an independently trained
# surrogate, both in pixel space. An eigenvector has no sign, so we use the absolute cosine. For two
# random directions in $d$ dimensions it averages $\sqrt{2 / \pi d}$:

# %%
chance = math.sqrt(2 / (math.pi * 28 * 28))
first, second = torch.randn(2, 5000, 28 * 28)
assert abs(torch.cosine_similarity(first, second).abs().mean() - chance) < 0.002

# %% tags=["remove-input"]
overlaps = study.overlaps()
pair = overlaps.query("model in ('undefended', 'OPP')")
show(
    plots.cosines(pair, chance),
    """**How far two models agree on the most sensitive direction**, over all digits and seeds.
    Right: the digits that a model reads correctly, in five equal groups by cosine, and how often
    the surrogate's spectral attack fools it.""",
    alt="Histograms of cosines for two models, and the rate of transfer against the cosine.",
)
cosine, value = (pair.groupby(["model", "seed"])[name].median() for name in ("cosine", "value"))
by_cosine, by_margin = (predictive_power(pair, name) for name in ("cosine", "margin"))
say(
    f"""The undefended model's median cosine with the surrogate is
    {tables.mean_and_spread(cosine["undefended"], 2)}, where chance gives {chance:.2f}. Behind $Q$
    it is {tables.mean_and_spread(cosine["OPP"], 2)}, and the median top eigenvalue is
    {tables.factor(value["OPP"].mean(), value["undefended"].mean())}.

    Does the cosine say *which* digits fall? Take one digit that the attack fools and one that it
    does not. For the undefended model, the fooled one has the larger cosine in
    {tables.percent(by_cosine["undefended"], 0)}% of such pairs (the AUC), where 50% would mean no
    information. A plainer predictor, the model's own margin between its top two logits, orders
    {tables.percent(1 - by_margin["undefended"], 0)}% of them. Here and in the tables, ± is the
    standard deviation over seeds; in a comparison ("lower by …") it is a paired 95% interval."""
)

# %% [markdown]
# ## What in OPP does the work?
#
# The paper credits orthogonality. But $Q$ also scrambles the image, which a convolution minds and a
# dense layer does not ([Exercise 1 of OPP](opp.ipynb)). So we put six matrices before a LeNet-5 and
# before an MLP with two hidden layers. The attacker always has an undefended LeNet-5.
#
# | Matrix | Orthogonal | What it does |
# |---|---|---|
# | identity | yes | nothing: the undefended model |
# | near-identity | yes | turns the top two rows by 1°, as a control in the authors' code does |
# | permutation | yes | shuffles the rows, and keeps each one whole |
# | orthogonal | yes | mixes the rows: the paper's OPP |
# | Gaussian | no | mixes the rows, and stretches some mixtures far more than others |
# | full rotation | yes | mixes all 784 pixels |

# %% tags=["remove-input"]
mechanisms = study.mechanisms().query("attack == 'OSSA' and not clipped")
show(
    plots.trade_off(mechanisms),
    """**Transfer of the spectral attack against clean accuracy**; low and to the right is better.
    Each point is one seed. The grey line joins undefended LeNets that trained on less data.""",
    alt="Two scatter plots of fooling ratio against clean accuracy, for a LeNet and an MLP.",
)

# %% tags=["remove-input"]
whole = mechanisms.query("share == 1")
matched = study.at_equal_accuracy().query("attack == 'OSSA' and not clipped")
cells = pd.DataFrame(
    {
        f"{network}, {title}": whole[whole["network"] == network]
        .groupby("matrix", sort=False)[column]
        .agg(tables.percent)
        for network in ("LeNet", "MLP")
        for title, column in (("accuracy", "clean_accuracy"), ("fooled", "fooling_ratio"))
    }
)
equals = matched.dropna().groupby("matrix")["matched"].agg(tables.percent)
cells.insert(2, "as accurate, no Q", equals)
table(
    cells.fillna(""),
    f"""**Clean accuracy and the spectral attack's fooling ratio, in %.** The middle column reads
    the grey line at each LeNet's accuracy. {tables.spread_note(whole)}""",
)


def beside(matrix, other="identity", network="LeNet", value="fooling_ratio"):
    runs = (tables.pick(whole, value, network=network, matrix=m) for m in (matrix, other))
    return tables.gap(*runs)


opp = matched.query("matrix == 'orthogonal'")
wide, narrow = (
    tables.pick(whole, "clean_accuracy", network=network, matrix=matrix)
    for network, matrix in (("wide LeNet", "orthogonal"), ("LeNet", "identity"))
)
say(
    f"""- **Convolution.** Behind the paper's $Q$, the LeNet's fooling ratio is
      {beside("orthogonal")}, and the MLP's is {beside("orthogonal", network="MLP")}.
    - **Orthogonality.** Beside the paper's $Q$, the LeNet's fooling ratio with a Gaussian matrix is
      {beside("Gaussian", "orthogonal")}, and with shuffled rows it is
      {beside("permutation", "orthogonal")}.
    - **Accuracy.** $Q$ leaves the LeNet's accuracy {beside("orthogonal", value="clean_accuracy")}.
      Beside an undefended LeNet that is just as accurate, its fooling ratio is
      {tables.gap(opp["fooling_ratio"], opp["matched"])}.
    - **Capacity.** With {settings.wide} times the channels, OPP's accuracy is
      {tables.percent(wide)}%. Beside the small undefended LeNet's, that is
      {tables.gap(wide, narrow)}; beside an equally wide one's,
      {beside("orthogonal", network="wide LeNet", value="clean_accuracy")}. The fooling ratio of
      that wide pair is {beside("orthogonal", network="wide LeNet")} with $Q$."""
)

# %% [markdown]
# ## Is Q a key?
#
# A lock is judged against an attacker who knows how it works and lacks only the key. The paper's
# attacker does not know that there is a lock. Ours train a surrogate behind a $Q$ of their own, or
# average the logits of several such, or train nothing and ask the model questions.
#
# Questions are enough, because a gradient can be measured. For Gaussian $u$ and a small $\sigma$,
#
# $$
# \nabla f(x) \approx \mathbb{E}_u \Big[\, u\,
#   \frac{f(x + \sigma u) - f(x - \sigma u)}{2 \sigma} \Big],
# $$ (query-gradient)
#
# whatever $f$ hides inside {cite}`ilyas`. `QueriesOnly` wraps a model so that every attack gets
# this estimate in place of the true gradient:

# %%
secret = nn.Sequential(nn.Linear(10, 16), nn.Tanh(), nn.Linear(16, 3)).requires_grad_(False)
x = torch.randn(1, 10, requires_grad=True)
(exact,) = torch.autograd.grad(secret(x)[0, 0], x)

u = torch.randn(2000, 10)
by_hand = (u * (secret(x + 0.01 * u) - secret(x - 0.01 * u))[:, :1] / 0.02).mean(0)
(wrapped,) = torch.autograd.grad(QueriesOnly(secret, queries=4000)(x)[0, 0], x)

assert torch.cosine_similarity(by_hand, exact) > 0.98
assert torch.cosine_similarity(wrapped, exact) > 0.98

# %% tags=["remove-input"]
attackers = study.attackers().query("epsilon == @settings.epsilon and attack in ('OSSA', 'PGD')")
free = attackers.query("not clipped").assign(column=lambda f: f["model"] + ", " + f["attack"])
table(
    tables.in_order_of(free, tables.over_seeds(free, ["attacker"], "column")),
    f"""**Fooling ratio in %, by what the attacker has.** The first four have no key. *Many Qs* is
    {settings.ensemble} surrogates. *Queries* has the logits, up to about
    {effort.steps * effort.queries:,} times for each digit. *True Q* has the key but trains a
    network of their own. PGD takes {effort.steps} steps. {tables.spread_note(free)}""",
)
iterated = free.query("model == 'OPP' and attack == 'PGD'")
ratio = {name: rows["fooling_ratio"] for name, rows in iterated.groupby("attacker")}
best = max(KEYLESS, key=lambda name: ratio[name].mean())
say(
    f"""Under PGD, and beside the paper's attacker who has no $Q$, the fooling ratio of one with
    their own $Q$ is {tables.gap(ratio["own Q"], ratio["no Q"])}; with many,
    {tables.gap(ratio["many Qs"], ratio["no Q"])}; and with the true one,
    {tables.gap(ratio["true Q"], ratio["no Q"])}. The strongest attacker without the key is
    *{best}*, who takes away {ratio[best].mean():.0%} of the OPP model's accuracy."""
)

# %% [markdown]
# :::{warning}
# A deployed model answers queries: that is what it is for. Keeping $Q$ secret does not stop an
# attack made from its scores. We have not tried one that sees only the label.
# :::
#
# ## Does EVS do what it says?
#
# EVS penalises $\operatorname{tr} G_s$ because the trace that matters, $\operatorname{tr} G_x$ of
# {eq}`trace-penalty`, was thought too costly. It need not be. Draw random signs $r_i$ and let
# $v_i = \sqrt{p_i}\, r_i - p_i \sum_j \sqrt{p_j}\, r_j$. Then $v$ has the covariance
# $\operatorname{diag} p - p p^\top$, and with $z$ the logits,
#
# $$
# \operatorname{tr} G_x = \mathbb{E}_r \big\| \nabla_x (v^\top z) \big\|^2
#   \quad (v \text{ held fixed}),
# $$ (trace-estimate)
#
# which takes one backward pass. `TracePenalty` trains on that estimate:

# %%
copies, labels = x.detach().expand(20_000, -1), torch.zeros(20_000, dtype=torch.long)
penalty = TracePenalty(mu=1)(secret, copies, labels) - TracePenalty(mu=0)(secret, copies, labels)
torch.testing.assert_close(penalty, advgeo.fisher.trace(secret, x)[0], rtol=0.03, atol=0)

# %% [markdown]
# We set EVS beside that penalty, beside label smoothing with the same optimum, and beside
# adversarial training (AT) on five steps of PGD. Unlike in [the EVS chapter](evs.ipynb), each
# trains from nothing, so that none has had longer than another. No weight is tuned: the trace's is
# $\tfrac12 \|\delta\|^2$, at which it bounds the divergence that the attack can cause, to second
# order.

# %% tags=["remove-input"]
table(
    spectrum_cells(overlaps),
    f"""**What each defence does to the top eigenvalue λ₁ of the input's Fisher matrix.** EVS has
    μ = {settings.mu:g}, and label smoothing α = {settings.smoothing:g}. The cosine is with the
    surrogate's eigenvector.""",
)

# %% tags=["remove-input"]
defences = study.defences()
white = defences.query("access == 'white box' and attack in ('FGSM', 'PGD', 'APGD')")
shown = white.query("not clipped")
shown = shown.assign(column=shown["attack"] + shown["epsilon"].map(", {:g}".format))
shown = shown.sort_values("epsilon", kind="stable")
table(
    tables.in_order_of(shown, tables.over_seeds(shown, ["model"], "column", "accuracy")),
    f"""**Accuracy in % against an attacker who has the model**, at two budgets; higher is safer.
    APGD takes {effort.apgd_steps} steps on cross-entropy, and as many towards each of
    {APGD_TARGETS} wrong classes. {tables.spread_note(shown)}""",
)


def left(model, attack, epsilon):
    return tables.pick(shown, "accuracy", model=model, attack=attack, epsilon=epsilon)


def gains(model):
    budgets = sorted(shown["epsilon"].unique())
    gaps = (tables.gap(left(model, "APGD", e), left("undefended", "APGD", e)) for e in budgets)
    return ", and ".join(f"{gap} at ε = {e:g}" for gap, e in zip(gaps, budgets, strict=True))


lines = [f"- **{model}:** {gains(model)}." for model in shown["model"].unique()[1:]]
say("\n".join(["Beside the undefended model's, the accuracy under APGD is, for:", "", *lines]))

# %% [markdown]
# ## What remains on valid images?
#
# The paper's attacks may push a pixel below black or above white, which no image file can hold.
# Most of a digit is black, so much of each step goes there. Here is every attacker again, with each
# step clipped to valid pixels. One step simply loses what is cut off, but an iterative attack can
# spend it elsewhere, and may even gain.

# %% tags=["remove-input"]
strongest = defences.query("epsilon == @settings.epsilon").query(
    "(access == 'transfer' and attack != 'PGD') or attack == 'APGD'"
)
strongest = strongest.assign(column=strongest["attack"] + ", " + strongest["access"])
table(
    clipping_cells(strongest, ["model"], "column"),
    "**Mean fooling ratio in %, unclipped → clipped**, for each defence.",
)
table(
    clipping_cells(attackers.query("attack == 'PGD'"), ["attacker"], "model"),
    "**The same for each attacker of the key**, under PGD.",
)
table(
    clipping_cells(
        study.mechanisms().query("attack == 'OSSA' and share == 1"), ["matrix"], "network"
    ),
    "**And for each matrix**, under the transferred spectral attack.",
)

# %% [markdown]
# ## What we found
#
# In the published results, which [the claims page](claims.ipynb) turns into verdicts:
#
# - Two models' eigenvectors overlap far more than chance would have it, but are far from parallel.
#   OPP lowers the overlap, and *raises* the eigenvalue that it was meant to keep.
# - OPP works by breaking convolution, not by being orthogonal. A Gaussian matrix does as well, and
#   an MLP gains nothing, since it starts where OPP leaves the LeNet.
# - $Q$ is no key. Queries alone remove all of the accuracy.
# - EVS blunts one step and not many. The penalty that it stands in for gives real robustness,
# though
#   less than adversarial training does.
#
# ## Exercises
#
# **1. How many questions?** With $n$ directions $u$ in $d$ dimensions, what cosine has the
# estimate of {eq}`query-gradient` with the true gradient? Why can PGD use so poor an estimate?
#
# :::{dropdown} Solution
# For a unit gradient $g$, the estimate is the mean of $(u^\top g)\, u$. Its part along $g$ is about
# 1, and each of the other directions has variance $1/n$. So the cosine is near
# $\sqrt{n / (n + d)}$: 0.25 for 50 directions on a digit. The errors of successive steps are
# independent and partly cancel, while their common part adds up.
# :::

# %% tags=["hide-cell"]
u = torch.randn(200, 50, 784)
estimates = (u[..., :1] * u).mean(1)  # of the gradient (1, 0, ..., 0)
assert abs((estimates[:, 0] / estimates.norm(dim=1)).mean() - math.sqrt(50 / 834)) < 0.01

# %% [markdown]
# **2. A linear model's transfer.** The surrogate's direction has a cosine $c$ with the weights
# $\theta$ of a linear model. How long must the step be? Which digits fall first?
#
# :::{dropdown} Solution
# A step of length $t$ moves the score by $t\, c\, \|\theta\|$, so it takes
# $t = \text{margin} / (c\, \|\theta\|)$. The cosine and the margin matter in the same way, and
# whichever varies more from digit to digit, as a ratio, is the better predictor.
# :::

# %% tags=["hide-cell"]
theta, direction = torch.randn(784), nn.functional.normalize(torch.randn(784), dim=0)
needed = 2.0 / (torch.cosine_similarity(theta, direction, dim=0) * theta.norm())
torch.testing.assert_close(theta @ (needed * direction), torch.tensor(2.0), atol=1e-3, rtol=0)
