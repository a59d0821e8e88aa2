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
# # Dual manifold adversarial training
#
# **Does training against attacks on the manifold protect against attacks never seen in training?**
#
# Adversarial training defends against the threat model that it was trained on, and little else.
# Lin et al. {cite}`lin` add a second threat model, small steps in a generator's latent, and claim
# that the pair carries over to fog, snow and the rest. This chapter builds their method, DMAT, and
# regenerates their Table 4. [The next](trades_dmat.ipynb) has Table 5.
#
# You need [the threat models](gallery.ipynb) and [OM-ImageNet](om_imagenet.ipynb). With stored
# results the chapter runs in under a minute.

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

# %% tags=["hide-input"]
import pandas as pd
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from advgeo.attacks import OMPGD, PGD
from advgeo.attacks.iterative import step_share
from advgeo.attacks.unforeseen import UNFORESEEN, unforeseen_attack
from advgeo.book import open_chapter, say, show, slider, table
from advgeo.book.dmat import CELL_NOTE, accuracy_cells, claim_cells, dmat_study
from advgeo.plots import dmat as plots
from advgeo.plots import tables
from advgeo.plots.images import image_grid
from advgeo.plots.sweep import sweep_frames
from advgeo.studies.dmat import claims, quoted
from advgeo.studies.dmat.claims import Lead
from advgeo.studies.dmat.study import TABLE_4
from advgeo.training import AT, DMAT

chapter = open_chapter(
    profile=profile,
    epsilon=epsilon,
    eta=eta,
    train_epsilon=train_epsilon,
    train_eta=train_eta,
    beta=beta,
    seeds=seeds,
)
study = dmat_study(chapter)
settings, store = study.settings, study.store

# %% [markdown]
# ## On the manifold, and off it
#
# Let "images" be points of the plane, and let the generator draw a curve. A pixel attack may go
# anywhere in a small box, which mostly means *off* the curve, to places where there was never any
# training data. A latent attack slides *along* the curve. It can travel much further, and still
# ends on something that looks like data.


# %%
class Curve(nn.Module):
    def forward(self, w):
        return torch.cat([w, 0.9 * torch.sin(2 * w)], 1)


curve, toy = Curve(), nn.Linear(2, 2).requires_grad_(False)
toy.weight.copy_(torch.tensor([[0.0, 0.0], [1.0, -3.0]]))
toy.bias.copy_(torch.tensor([0.0, 0.6]))
latent, label = torch.tensor([[0.95]]), torch.tensor([0])

off = PGD(0.25, bounds=None)(toy, curve(latent), label)
on = OMPGD(curve, 0.55, restarts=8, bounds=None)(toy, curve(latent), label, latents=latent)
assert on.fooled.item()
assert not off.fooled.item()

# %% tags=["remove-input"]
show(
    plots.two_attacks(toy, curve, latent, 0.25, 0.55, [off.inputs, on.inputs]),
    """**Two threat models at one point.** The classifier is safe in the whole pixel box, and still
    falls to a step along the manifold.""",
    alt="A sine curve crossing a decision boundary, with a small box and a longer arc on it.",
)

# %% [markdown]
# ## The losses
#
# Every sample is $x = g(w)$ with a known latent $w$. Write $\mathcal{L}$ for the cross-entropy.
# Adversarial training (AT) {cite}`madry` and its on-manifold twin (OM-AT) minimise
#
# $$
# \mathcal{L}_\text{AT} = \max_{\|\delta\|_\infty \le \varepsilon} \mathcal{L}(f(x + \delta), y),
# \qquad
# \mathcal{L}_\text{OM} = \max_{\|s\|_\infty \le \eta} \mathcal{L}(f(g(w + s)), y),
# $$ (two-losses)
#
# with five steps of PGD or OM-PGD standing in for each maximum (the paper's Eq. 2 and 3). DMAT
# takes both. The two attacks start separately from the clean sample, and there is no clean term:
#
# $$
# \mathcal{L}_\text{DMAT} = \tfrac12\, \mathcal{L}_\text{AT} + \tfrac12\, \mathcal{L}_\text{OM} .
# $$ (dmat-loss)
#
# Here is OM-PGD by hand, and then the loss.

# %%
generator, model = study.manifold.generator(), study.model("Normal")
x, y, w = study.examples()
epsilon = settings.epsilon
eta = study.latent_budget(settings.eta).value(store)

pixel = PGD(epsilon, step_size=epsilon / 4, steps=5, seed=0)
along = OMPGD(generator, eta, step_size=eta / 4, steps=5, seed=0)

step = eta * (2 * torch.rand_like(w) - 1)
for _ in range(5):
    step.requires_grad_()
    (gradient,) = torch.autograd.grad(cross_entropy(model(generator(w + step)), y), step)
    step = (step.detach() + eta / 4 * gradient.sign()).clamp(-eta, eta)

by_hand = cross_entropy(model(generator(w + step)), y)
on_manifold = AT(along)(model, x, y, w)
torch.testing.assert_close(on_manifold, by_hand, rtol=0.1, atol=0.02)  # other random starts

off_manifold = cross_entropy(model(pixel(model, x, y).inputs), y)
torch.testing.assert_close(DMAT(pixel, along)(model, x, y, w), (off_manifold + on_manifold) / 2)

# %% [markdown]
# In your own training loop, `DMAT(pixel, along)(model, x, y, w).backward()` is all that changes.
# Leave the seeds out there, so that each batch gets a new start.

# %% tags=["remove-input"]
recipe = settings.recipe
show(
    plots.schedule(recipe),
    f"""**The paper's Figure 2: the learning rate**, from the knots in the authors' code. Every
    model uses it, with {recipe.optimizer.upper()}, momentum {recipe.momentum:g}, batches of
    {recipe.batch_size} (the paper: SGD and 64) and no augmentation. Weight decay is
    {recipe.weight_decay:g}; the code has 0.0001 and the text 0.0005.""",
    alt="The learning rate rises steeply to its peak and then falls in straight segments.",
)

# %% [markdown]
# ## Calibrating the budgets
#
# The paper's $\eta = 0.02$ means nothing for another generator
# ([OM-ImageNet](om_imagenet.ipynb), Exercise 1), and a fog that suits 256 pixels need not suit
# fewer. So we fix two rules. Both look only at validation images and at
# the Normal and AT models, and their results are frozen before any other model is scored.
#
# **The latent budget** is the largest on a doubling grid that leaves objects recognisable. In
# numbers: OM-PGD may move the median image no further than projecting it did, a change that
# [classifiers survive](om_imagenet.ipynb). We chose that limit with the grid and the pictures below
# in view, before any model had trained on a latent attack.

# %% tags=["remove-input"]
fit, sigma = store.record(study.eta).metrics, generator.sigma
grid = pd.DataFrame(fit["grid"]).set_index("sigmas")
normal, robust = (100 * grid["accuracies"].str[index] for index in (0, 1))
table(
    tables.formatted(
        {
            "η, raw": (grid.index.to_series() * sigma, "{:.3g}"),
            "median PSNR (dB)": (grid["psnr"], "{:.1f}"),
            "Normal (%)": (normal, "{:.1f}"),
            "AT (%)": (robust, "{:.1f}"),
        }
    )
    .rename("{:g}".format)
    .rename_axis("η / σ"),
    f"""**The latent grid, on validation images.** σ is the deviation of one entry of a mapped
    latent. The rule asks for {fit["least_psnr"]:.1f} dB or more, which gives
    η = {fit["sigmas"]:g} σ = {fit["eta"]:.3g}. The last columns are attacked accuracies.""",
)
if study.calibrated.eta or study.calibrated.budgets:
    say("This profile fixes budgets of its own, so the rules here are only for comparison.")

# %% tags=["remove-input"]
defended, shown_steps = study.model("AT"), min(20, settings.known_steps)
attacks = {
    f"{share:g} η": OMPGD(generator, share * eta, steps=shown_steps, seed=0)
    for share in (0, 0.5, 1, 2, 4, 8)
}
moved = {label: attack(defended, x, y, w).inputs for label, attack in attacks.items()}
names = study.manifold.source.class_names
show(
    image_grid({"g(w)": x} | dict(list(moved.items())[2:]), titles=[names[c] for c in y]),
    """**What a latent step does.** OM-PGD against the AT model, at the budget and beyond it. All
    the images are drawn by the generator.""",
    alt="Ten small generated images, changing more from row to row as the latent budget grows.",
)

# %% tags=["remove-input", "nbval-ignore-output"]
slider(
    sweep_frames(x[:6], y[:6], {label: m[:6] for label, m in moved.items()}, defended, names),
    """**Drag to spend the latent budget.** The change is an image of its own, not noise. Grey is no
    change. Under each picture are the AT model's reading and its probability.""",
    alt="Six generated images, a latent attack's change to each, and the results with readings.",
)

# %% [markdown]
# **Each unforeseen budget** is the one, on a grid with ratio $\sqrt{2}$, that makes its attack as
# hard as the known one: the two baselines' mean accuracy is closest to their mean under PGD.

# %% tags=["remove-input"]
frozen = store.record(study.budgets).metrics
trained_eta = study.latent_budget(settings.train_eta).value(store)
known, unseen = settings.known_steps, settings.unforeseen_steps
scoring_step = f"1/{1 / step_share(known):g}"
table(
    pd.DataFrame(
        [
            ("PGD, training", f"{255 * settings.train_epsilon:g}/255", "1/4", 5, "4/255"),
            ("PGD, scoring", f"{255 * epsilon:g}/255", scoring_step, known, "4/255"),
            ("OM-FGSM, training", f"{trained_eta:.3g}", f"{settings.fgsm_step:g}", 1, "0.02"),
            ("OM-PGD, training", f"{trained_eta:.3g}", "1/4", 5, "0.02"),
            ("OM-PGD, scoring", f"{eta:.3g}", "1/4", known, "0.02"),
        ],
        columns=["attack", "budget", "step / budget", "steps", "paper's budget"],
    ),
    """**The paper's Table 2: the known attacks.** OM-FGSM's step is 1.2 in the authors' code;
    their table prints a quarter.""",
)

# %% tags=["remove-input"]
reached = pd.Series(frozen["accuracies"], frozen["attacks"])
table(
    tables.formatted(
        {
            "our budget": (pd.Series(frozen["budgets"]), "{:.3g}"),
            "baselines (%)": (100 * reached[list(UNFORESEEN)], "{:.1f}"),
        }
    )
    .join(quoted.BUDGETS)
    .rename_axis("attack"),
    f"""**The paper's Table 3: the unforeseen attacks**, with {unseen} steps each, and
    {settings.l2_steps or unseen} for L2. The baselines'
    mean validation accuracy under PGD, which the rule aims at, is {reached["PGD"]:.1%}. The last
    two columns are quoted, for 256 px, in [our units](../book/attacks.md). Two printed entries are
    missing from our copy of the paper, and its code runs L2 for 50 steps, not 200.""",
)

# %% tags=["remove-input"]
samples = {
    name: unforeseen_attack(name, budget, shown_steps)(defended, x, y).inputs
    for name, budget in frozen["budgets"].items()
}
show(
    image_grid({"g(w)": x} | samples),
    "**The six unforeseen attacks at those budgets**, against the AT model, on generated images.",
    alt="Ten small generated images under fog, snow, warping, Gabor noise, JPEG and L2 attacks.",
)

# %% [markdown]
# ## Does DMAT beat AT?
#
# DMAT also shows the network two views of each image, where AT shows one. To tell the attack from
# that extra augmentation, we add a control that the paper lacks: *Random-latent* is DMAT with a
# random latent step of the same size.

# %% tags=["remove-input"]
verdicts = study.verdicts(["AT", *TABLE_4, "Random-latent"])
columns = ["Clean", "PGD", "OM-PGD", *UNFORESEEN]
leads = {column: Lead("", "DMAT", "AT", [column]) for column in columns}
measured = 100 * pd.DataFrame([claims.compare(verdicts, c) for c in leads.values()], columns)
show(
    plots.gains(
        100 * pd.Series(leads).map(claims.papers_gap),
        measured["value"],
        measured["high"] - measured["value"],
        "DMAT − AT (points)",
    ),
    f"""**DMAT's lead over AT under each attack**, averaged over {tables.seeds(settings.seeds)} of
    each. The supplement gives no clean accuracy for AT.""",
    alt="Differences in accuracy between DMAT and AT for nine attacks, ours beside the paper's.",
)

# %% tags=["remove-input"]
table(
    claim_cells(
        verdicts,
        [
            *claims.AGAINST_AT,
            Lead("DMAT beats the control on unseen attacks", "DMAT", "Random-latent"),
            Lead("DMAT beats the control under OM-PGD", "DMAT", "Random-latent", ["OM-PGD"]),
        ],
    ),
    """**Gaps in points of accuracy.** "Unseen" is the mean over the six attacks. Our interval is a
    95% one, paired over the test images and widened by the spread between seeds. A claim *holds*
    if the interval lies above zero, is *reversed* if it lies below, and is otherwise *not shown*.
    No correction is made for testing several claims.""",
)

# %% [markdown]
# ## The two budgets
#
# The paper's Table 4 trains DMAT with smaller budgets, and reads two trends from it. A larger
# $\varepsilon$ buys robustness and costs clean accuracy; a larger $\eta$ improves both.

# %% tags=["remove-input"]
test_images = len(verdicts.index.unique("image"))
table(
    accuracy_cells(study, verdicts.loc[list(TABLE_4)], ["Clean", *UNFORESEEN, "APGD", "Worst"]),
    f"""**The paper's Table 4: DMAT by training budget**, on {test_images:,} test
    images. {CELL_NOTE} *Worst* counts the images that survive these attacks, PGD
    and OM-PGD. As in the paper, the two smaller latent budgets take steps of 0.4 of the budget.""",
)

# %% tags=["remove-input"]
table(
    claim_cells(verdicts, claims.TRENDS),
    "**The trends of Table 4**, each between the full budget and a quarter of it.",
)
chance = 1.96 * (0.5 * 0.5 / test_images) ** 0.5
say(
    f"""A single cell here is uncertain by up to {100 * chance:.1f} points from the choice of test
    images alone. For the paper's 7,200 images that figure is 1.2, and it reports one seed."""
)

# %% [markdown]
# ## Exercises
#
# **1. How far does a latent step reach?** To first order, what is the largest change that a latent
# budget $\eta$ can make to one pixel? Why can no pixel budget stand in for it?
#
# :::{dropdown} Solution
# With $J_i$ that pixel's row of the generator's Jacobian, it is $\eta\, \|J_i\|_1$, by
# {eq}`linear-steps`. That differs from pixel to pixel: it is large at an edge that the latent can
# move, and small on a flat background. A pixel box that held all those steps would allow the
# largest of them everywhere, and in any pattern.
# :::

# %% tags=["hide-cell"]
rows = torch.autograd.functional.jacobian(curve, latent).flatten(0, 1).flatten(1)
reach = (curve(latent + 1e-3 * torch.tensor([[-1.0], [1.0]])) - curve(latent)).amax(0)
torch.testing.assert_close(reach, 1e-3 * rows.abs().sum(1), rtol=0.02, atol=0)

# %% [markdown]
# **2. When is DMAT just AT?** For which generator and budget do the two halves of {eq}`dmat-loss`
# coincide?
#
# :::{dropdown} Solution
# For the identity, with $\eta = \varepsilon$: then $g(w + s) = x + s$. A generator with
# as many free directions as there are pixels comes close to this, which is why ours has a narrow
# latent.
# :::

# %% tags=["hide-cell"]
point = curve(latent)
boxed = PGD(0.25, bounds=None)
same = DMAT(boxed, OMPGD(nn.Identity(), 0.25, bounds=None))(toy, point, label, point)
torch.testing.assert_close(same, AT(boxed)(toy, point, label))
