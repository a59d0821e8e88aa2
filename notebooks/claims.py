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
# # Which claims hold
#
# **Of all that the two papers claim, what survives a rerun?**
#
# Each row below is one claim, and links to the chapter with its evidence. No verdict is typed in:
# [a rule](#the-rule) computes it from the stored results. The page runs in seconds.

# %% tags=["parameters", "remove-cell"]
profile = "standard"  # quick, standard, paper, or a TOML file

# %% tags=["remove-input"]
from advgeo.book import open_chapter, prose_table, say
from advgeo.book.claims import UNMEASURED, claim_rows
from advgeo.studies.claims import PAPERS
from advgeo.studies.profile import PUBLISHED

chapter = open_chapter(profile=profile)
rows = {paper: claim_rows(chapter, claims) for paper, claims in PAPERS.items()}
scale = "" if chapter.profile.name == PUBLISHED else " These verdicts are not the published ones."
say(f"> **Profile `{chapter.profile.name}`.**{scale} Each chapter says how it scales down.")

# %% [markdown]
# ## The Fisher paper
#
# Naddeo et al. {cite}`naddeo` attack along the top eigenvector of the Fisher matrix (OSSA), and
# defend by rotating the input with a matrix $Q$ (OPP) or by suppressing eigenvalues (EVS). A
# *fooling ratio* is the share of a model's accuracy that an attack removes. A *lead* or a *gain* is
# a difference of two, in points. An attack is *transferred* if it was made on another model.
#
# :::{warning}
# Do not protect a deployed model with OPP or EVS. Where they help, it is against an attacker
# who transfers from another model, and never queries yours.
# :::

# %% tags=["remove-input"]
prose_table(
    rows["Fisher"],
    """**The Fisher paper's claims.** † marks values that follow from its Table II or from the
    curves stored with its code, before [any correction](../book/errata.md); two are for FGSM and
    OSSA. Ours average those two attacks unless they name another, at
    ε = 0.3 on MNIST and 0.15 on CIFAR-10. In brackets is a 95% interval: over training seeds on
    MNIST, and over test images alone on CIFAR-10.""",
)

# %% [markdown]
# ## The manifold paper
#
# Lin et al. {cite}`lin` train against pixel attacks (AT), against steps in a generator's latent
# (OM-AT), or against both (DMAT). We have read its supplement and its abstract, not the main paper.

# %% tags=["remove-input"]
prose_table(
    rows["manifold"],
    """**The manifold paper's claims.** A gap is in points of accuracy, positive if it favours the
    claim. The paper's follows from its Tables 4 and 5. "Unseen" is the mean over six attacks that
    no model trained on. Our 95% intervals are paired over the test images, and widened by the
    spread over seeds.""",
)

# %% [markdown]
# ## Ours, not the papers'
#
# Neither paper says any of these. They are what a reader of both might expect, and what the Fisher
# paper leaves as future work.

# %% tags=["remove-input"]
prose_table(
    rows["neither"].drop(columns="paper").rename(columns={"claim": "conjecture"}),
    """**Our own conjectures.** Intervals are over test images for the first seven, which use one
    training run of each model, and over seeds for the rest. Those on tables are widened, since
    each seed splits the same rows {cite}`nadeau`. A factor is against Normal's mean.""",
)
if any((frame["verdict"] == UNMEASURED).any() for frame in rows.values()):
    say(
        f"""A claim is *{UNMEASURED}* if this profile stores no results for it. Its experiment
        runs, on digits, in [the `quick` book](../book/rerunning.md#profiles)."""
    )

# %% [markdown]
# ## The rule
#
# Each claim has a test, against the paper's own attacker where it has one: a number, its interval,
# and the range that the claim needs. Some have harder tests after it, for what a reader would take
# the claim to mean. Models that a test compares are always trained alike.
#
# | Verdict | When |
# |---|---|
# | holds | Every test's interval lies inside its range |
# | holds only when … | The first does, but a harder one lies outside or is inconclusive |
# | does not hold | The first interval lies wholly outside its range |
# | not testable at this scale | It straddles the edge (*inconclusive*), or only people can judge |
#
# The ranges are our reading of the papers' words. "Halves" needs a factor below ⅔, "keeps" one
# between ½ and 2, "fail" a fooling ratio below 5%, and a defence a gain of over one point. Each is
# printed beside its number, so you can apply your own. No correction is made for testing many
# claims.
#
# A verdict is about our smaller models. "Does not hold" is evidence against a general claim, and
# says nothing of whether the authors' own numbers are right;
# [the errata](../book/errata.md) cover that.
