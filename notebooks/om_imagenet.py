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
# # A data set with an exact manifold
#
# **How can we study attacks that stay on the image manifold, when nobody knows where it is?**
#
# Natural images are thought to fill a thin, curved sheet in pixel space. An attack can leave that
# sheet, as noise does, or slide along it, as a change of light or pose does. To tell the two apart
# one needs the sheet itself. Lin et al. {cite}`lin` get it by turning the problem round: train a
# generator, *declare* its range to be the manifold, and move every image onto it. They call the
# result OM-ImageNet. This chapter builds a small one and asks what the move costs.
#
# It needs no earlier chapter. With stored results it runs in seconds and downloads nothing.

# %% tags=["parameters", "hide-cell"]
profile = "standard"  # quick, standard, paper, or a TOML file
images = "bundled"  # the originals in Figure 1: "bundled" (scikit-image's photos) or "dataset"
photo = None  # the path of an image file of your own, to project

# %% tags=["hide-input"]
import copy

import pandas as pd
import torch
from torch.nn import functional as F

from advgeo.book import om_imagenet as page
from advgeo.book import open_chapter, say, show, table
from advgeo.book.examples import first_of_each_class
from advgeo.manifold.generator import mix_styles
from advgeo.manifold.perceptual import random_features
from advgeo.manifold.tangent import jacobian
from advgeo.plots import manifold as plots
from advgeo.plots import tables
from advgeo.plots.images import image_grid

chapter = open_chapter(profile=profile, images=images, photo=photo)
study = page.om_imagenet_study(chapter)
settings = study.settings
distance_name = page.DISTANCE_NAMES[settings.perceptual]

# %% [markdown]
# ## Why it must be exact
#
# A generator $g$ maps a short vector $w$, the *latent*, to an image. An on-manifold attack nudges
# the latent and shows the classifier $g(w + s)$. For a natural image $x$ there is only a
# nearest point $g(w)$, so the classifier is shown a change of
#
# $$
# g(w + s) - x \;=\; \underbrace{g(w + s) - g(w)}_{\text{the attack}}
# \;+\; \underbrace{g(w) - x}_{\text{the generator's error}} .
# $$ (attack-and-error)
#
# The second term does not shrink with the budget, and it can fool a classifier by itself. Replace
# $x$ by $g(w)$, for training and for testing, and it vanishes.

# %% tags=["remove-input"]
along = torch.linspace(-3, 3, 600)
curve = torch.stack([along, -0.8 * torch.sin(1.2 * along - 0.6)], 1)
points = curve[30::60] + 0.3 * torch.randn(10, 2)
show(
    plots.projection_sketch(curve, points, curve[torch.cdist(points, curve).argmin(1)]),
    """**The idea, with two pixels and one latent.** Each image is replaced by the nearest point
    that the generator can draw, and keeps its label.""",
    alt="Points scattered round a wavy curve, and the same points moved onto the curve.",
)

# %% [markdown]
# The data set is therefore a generator and a list of latents. No image is stored:

# %%
g = study.generator()
x, y, w = study.data("test")

torch.testing.assert_close(g(w[:8]), x[:8], atol=1e-3, rtol=0)
assert torch.equal(w.half().float(), w)  # stored in half precision, and drawn after rounding

# %% tags=["remove-input"]
examples, names = first_of_each_class(y, 14), study.source.class_names
show(
    plots.sheet({names[y[rows[0]]]: x[rows] for rows in examples}),
    """**OM-ImageNet.** The first test images of each class, not chosen by eye. The generator
    drew every one of them from its stored latent.""",
    alt="Ten rows of small generated images, one row for each class.",
)

# %% [markdown]
# ## The generator
#
# The paper uses StyleGAN {cite}`karras-stylegan`. A *mapping network* turns Gaussian noise $z$
# into a style $w$. The *synthesis network* $g$ starts from a learned $4 \times 4$ constant and
# doubles its size every two layers. The latent enters in one way only: after each convolution,
# every feature map $h_c$ is standardised, then given a spread and a mean that are affine in $w$,
#
# $$
# \operatorname{AdaIN}(h_c, w) = \bigl(1 + s_c(w)\bigr)\,
# \frac{h_c - \operatorname{mean} h_c}{\operatorname{std} h_c} + b_c(w) .
# $$ (adain)
#
# In training, each layer also adds fresh random noise to its maps. Afterwards one draw of that
# noise is frozen, so that $g$ is a function. Here is all of $g$:


# %%
def synthesis(g, latents):
    h = g.constant.expand(len(latents), -1, -1, -1)
    for layer, style in zip(g.layers, latents.unbind(1), strict=True):
        h = layer.convolution(h) + layer.noise_strength * layer.noise + layer.bias
        scale, shift = layer.affine(style)[..., None, None].chunk(2, dim=1)
        h = (1 + scale) * F.instance_norm(F.leaky_relu(h, 0.2)) + shift
    return (g.to_rgb(h) / 2 + 0.5).clamp(0, 1)


exact, few = copy.deepcopy(g).double(), w[:2].double()
torch.testing.assert_close(synthesis(exact, few), exact(few))

# %% [markdown]
# Notice that each layer reads a row of its own. Sampling gives all the rows the same style;
# letting them differ gives the larger space $\mathcal W^+$ {cite}`abdal`, which can reach far more
# images. It must not reach *all* of them, or "on the manifold" would rule nothing out. The paper's
# styles of 512 entries would outnumber the pixel values of a 32 px image, so a small generator
# needs narrow ones.

# %% tags=["remove-input"]
table(
    page.settings_table(study),
    f"""**The paper's Table 1 (first three rows), and the size of the data set.** The paper's
    values are quoted. Our generator trained for {page.training_time(study, "stylegan")}, on the
    training split alone and with no labels.""",
)

# %% [markdown]
# Training is a game against a discriminator, which learns to tell real images from generated
# ones and is held smooth by the R1 penalty {cite}`mescheder`. With few images it could simply
# learn them by heart, so it can be made to see them only through random shifts and changes of
# colour {cite}`zhao-diffaugment`. Neither player's loss measures quality. For that we fit a
# Gaussian to the features of generated images, another to those of held-out real ones, and take the
# Fréchet distance between the two {cite}`heusel`.

# %% tags=["remove-input"]
rounds, record = study.training(), chapter.store.record(study.stylegan)
floor = record.metrics["frechet_training_images"]
show(
    plots.training_curves(rounds, floor),
    f"""**The generator's training**, {"with" if settings.gan.augment else "without"} that
    augmentation. The Fréchet distance from the validation images is
    {record.metrics["frechet_untrained"]:,.4g} before training and {rounds["frechet"].iloc[-1]:.3g}
    after it; equally many real training images score {floor:.3g}. The features are those of
    {page.FEATURE_NAMES[settings.perceptual]}, so these are not FIDs. A logit of 0 means that the
    discriminator cannot tell.""",
    alt="The Fréchet distance and the discriminator's logits against the images shown.",
)

# %% tags=["remove-input"]
shown = sorted({0, len(rounds) // 8, len(rounds) // 3, len(rounds) - 1})
sheets = record.tensors["sheets"] / 255
show(
    image_grid({f"{rounds['images'][n]:,}": sheets[n] for n in shown}, width=7),
    "**The same random inputs as training goes on**, by the number of real images shown.",
    alt="Rows of generated images from successive stages of training.",
)

# %% [markdown]
# A straight line between two latents is a curve on the manifold. Taking the early rows from one
# latent and the late rows from another shows what each layer controls: layout is decided at low
# resolution, and colour at high.

# %%
ends = w[examples[torch.linspace(0, len(examples) - 1, 4).long(), 0]]
steps = torch.linspace(0, 1, 9).view(-1, 1, 1)
lines = [g(torch.lerp(ends[i], ends[i + 1], steps)) for i in (0, 2)]

layers = w.shape[1]
crossovers = torch.linspace(layers, 0, 9).round()
mixtures = [g(mix_styles(ends[i], ends[i + 1], crossovers)) for i in (0, 2)]

# %% tags=["remove-input"]
samples = g(g.sample_latents(18, seed=2))
show(
    plots.sheet(
        {"samples": samples[:9], "more": samples[9:]}
        | {f"line {n}": row for n, row in enumerate(lines, 1)}
        | {f"mixing {n}": row for n, row in enumerate(mixtures, 1)}
    ),
    """**Samples, interpolation and style mixing.** The samples are random. The lines join the
    latents of two test images. In the mixing rows the right-hand image takes over layer by layer,
    starting with the last.""",
    alt="Two rows of random samples, two of interpolations and two of style mixtures.",
)

# %% [markdown]
# Random samples from a generator this small are sketches at best. That matters less than it seems:
# the data set uses no random sample. It uses the points nearest to real images.
#
# ## Projection
#
# The paper's Eq. 1 defines "nearest":
#
# $$
# w = \operatorname*{arg\,min}_{w \in \mathcal W^+}\;
# \operatorname{LPIPS}\bigl(g(w), x\bigr) + \lVert g(w) - x \rVert_1 .
# $$ (projection)
#
# We take the second term as a mean over pixel values in $[-1, 1]$. Alone it would accept a blur,
# which is close to everything. LPIPS {cite}`zhang-lpips` compares the features of a VGG network
# instead: at each layer and position it scales the feature vector to unit length, and adds up
# weighted squared differences. On a small random network, which needs no download:

# %%
network = random_features()
distance = 0
for a, b, weights in zip(
    network.activations(x[:2]), network.activations(x[2:4]), network.channel_weights, strict=True
):  # a and b are (images, positions, channels)
    gap = F.normalize(a, dim=2) - F.normalize(b, dim=2)
    distance += (gap**2 @ weights).mean(1)

torch.testing.assert_close(network(x[:2], x[2:4]), distance)

# %% [markdown]
# The authors' code minimises a variant of {eq}`projection` with 1,000 steps of Adam from the mean
# latent, each a pass through the generator and VGG and back. The problem is slow because it is
# badly conditioned: some directions of $w$ repaint the whole image, and others barely touch it.
# We change three things.
#
# 1. **Start close.** An *encoder* learns to guess $w$ in one pass, on the same loss.
# 2. **Undo the average conditioning.** With $J$ the generator's Jacobian, we work in coordinates
#    where the mean of $J^\top J$, plus a little damping, is the identity.
# 3. **Learn the rest for each image.** If the unit gradient swings by $y_t$ between two steps, the
#    loss is sharply curved along $y_t$. So we keep a metric $M$ that grows in those directions, and
#    take the steepest step of a set length $\alpha_t$ in it. With $m_t$ the running mean of the
#    unit gradients, and $\kappa$ a constant,
#
# $$
# M_t = I + \kappa \sum_{\tau \le t} y_\tau y_\tau^\top, \qquad
# \Delta_t = -\alpha_t \frac{M_t^{-1} m_t}{\sqrt{m_t^\top M_t^{-1} m_t}} .
# $$ (curvature-descent)
#
# A good optimiser has a danger of its own: far from the latents it was trained on, a generator is
# just a flexible way to paint pixels. We measure distance from the mean latent as a root mean
# square over its entries, in units of $\sigma$, the deviation of one entry of a sampled latent. A
# small penalty on its square holds it back.

# %% tags=["remove-input"]
runs, target = study.race_results()
show(
    plots.race_curves(runs, target),
    f"""**A race on {settings.race_images} test images.** Each point is a whole run, with its
    schedule fitted to its length; a step costs about the same on every route. The plotted loss
    leaves out our penalty. The dotted line is where the authors' optimiser ends after
    {settings.baseline_steps:,} steps.""",
    alt="Loss and latent distance against the number of steps, for three ways to project.",
)
say(
    f"""That loss is {target:.3f}. Our route {page.race_verdict(study, "ours")}. Without the
    encoder it {page.race_verdict(study, "ours, no encoder")}. The encoder is paid for once: it
    trained for {page.training_time(study, "encoder")}. The data set itself was projected with
    {study.projected.projector.descent.steps} steps. For this generator σ = {g.sigma:.2f}.

    Two things temper that comparison. The authors' learning rate is kept as it is, though it was
    set for another generator and loss; tuned for ours, Adam might do better. And the data set's
    latents lie {study.errors()["distance"].mean():.1f} σ from
    the mean, where the authors' full run ends at {runs["distance"].iloc[-1]:.1f} σ: part of any
    speed comes from moving out sooner."""
)

# %% [markdown]
# ## What projection loses

# %% tags=["remove-input"]
originals, latents, credit = page.figure_1_images(chapter, study)
projections = g(latents)
show(
    image_grid(
        {"original": originals, "projected": projections, "lost": originals - projections},
        signed=["lost"],
        width=min(8, 1 + 1.2 * len(originals)),
    ),
    f"""**After the paper's Figure 1.** The last row is the original minus its projection, stretched
    to full contrast, with grey for zero. {credit}""",
    alt="Originals above their projections and the differences between them.",
)

# %% tags=["remove-input"]
errors = study.errors()
show(
    plots.errors_by_class(
        errors,
        names,
        {"perceptual": distance_name, "psnr": "PSNR (dB)", "distance": "latent distance (σ)"},
    ),
    f"""**Projection error by class**, on {len(errors):,} test images. Boxes hold the middle half,
    and whiskers run from the 5th to the 95th percentile.""",
    alt="Box plots of perceptual distance, PSNR and latent distance for ten classes.",
)
medians = errors.groupby("labels")["perceptual"].median()
everything = [study.errors(split=split) for split in ("train", "validation", "test")]
distances = pd.concat(everything)["distance"]
say(
    f"""The median {distance_name} runs from {medians.min():.3f} (*{names[medians.idxmin()]}*) to
    {medians.max():.3f} (*{names[medians.idxmax()]}*). Its mean is
    {everything[0]["perceptual"].mean():.3f} on the images that the generator and the encoder
    trained on, and {errors["perceptual"].mean():.3f} on the test images. The data set's latents lie
    {distances.min():.1f} to {distances.max():.1f} σ from the mean, and a sampled one about 1 σ. So
    they are near the generator's own samples, but not among them."""
)

# %% [markdown]
# Distances do not say whether a dog is still a dog. So we train a small ResNet on the originals
# and show it the projections, and train another on the projections themselves. Two controls keep
# us honest. An **untrained** generator has the same architecture and as many latents, so whatever
# it achieves is due to the optimiser. And **PCA** is the best *flat* manifold of its
# dimension, as measured by squared error.

# %% tags=["remove-input"]
table(
    page.editions_table(study),
    f"""**Five editions of the {len(errors):,} test images.** PSNR is in dB and the latent distance
    in σ. The last two columns are accuracies in %, of a classifier trained on the originals and of
    one trained on the same edition: mean ± standard deviation over
    {tables.seeds(settings.judge_seeds)}.
    The two rows without an encoder take the same {settings.descent.steps} steps from the mean
    latent, and differ only in the generator's training. PCA has
    {study.editions["PCA"].components:,} components, and the latent {w[0].numel():,} entries.""",
)
say(
    f"""As a share of the accuracy that a classifier has when it trains and is tested on originals
    (with 95% intervals over both the test images and the seeds):

    - training and testing on projections keeps {page.kept(study, "projections", "projections")},
      and on PCA {page.kept(study, "PCA", "PCA")};
    - the classifier of originals keeps {page.kept(study, "originals", "projections")} on
      projections, and {page.kept(study, "originals", "PCA")} on PCA;
    - without an encoder it keeps {page.kept(study, "originals", "no encoder")} with the trained
      generator, and {page.kept(study, "originals", "no encoder, untrained generator")} with the
      untrained one;
    - the classifier of projections keeps {page.kept(study, "projections", "originals")} on the
      originals."""
)

# %% [markdown]
# In the published results PCA fits the pixels better, and is about as easy to classify. The
# reason for a generator lies elsewhere. PCA's manifold is a plane, so an on-manifold attack would
# add the same smooth patterns to every image. A generator's tangent plane turns with the image, so
# its steps depend on what the picture shows. Lin et al.'s defence, [DMAT](dmat.ipynb),
# trains against such steps.
#
# ## Your own photo
#
# ```
# papermill notebooks/om_imagenet.ipynb mine.ipynb -p photo holiday.jpg
# ```
#
# crops your photo to a square, shrinks it, projects it and shows the result here. For LPIPS it
# downloads VGG-16 once (553 MB). It trains nothing.

# %% tags=["hide-input"]
if chapter.parameters.photo:
    original, latent = page.project_photo(study, chapter.parameters.photo)
    nudged = latent + 0.5 * g.sigma * torch.randn(3, *latent.shape[1:])
    show(
        image_grid(
            {"": torch.cat([original, g(latent), g(nudged)])},
            titles=["original", "projected", *["a random neighbour"] * 3],
        ),
        f"""**Your photo.** Its latent lies {g.squared_distance(latent).sqrt().item():.1f} σ from
        the mean, and each neighbour 0.5 σ from that latent.""",
        alt="A photo, its projection, and three nearby points of the manifold.",
    )

# %% [markdown]
# ## Beside the paper
#
# The paper says of its projections that fine detail is lost and diversity stays, and supports that
# with a picture. It does not measure whether the labels survive; the table above does. Beyond
# scale, the published results differ in these ways:
#
# - Our generator never sees a validation or a test image. The paper's test images were probably
#   among those that its generator trained on ([errata](../book/errata.md)).
# - We use true LPIPS, the mean for the L1 term, and a penalty on the latent. The authors' code
#   leaves out LPIPS's learned weights, and multiplies the mean L1 by 100.
# - Our generator trains at one resolution, where StyleGAN grows. Its output is clamped to $[0, 1]$.
#
# [The data page](../book/om-imagenet-data.md) shows how to load the data set and how to rebuild it.
#
# ## Exercises
#
# **1. A budget with no unit.** The paper attacks latents with a budget of $\eta = 0.02$. Build a
# generator with the same manifold, on which that budget is ten times weaker.
#
# :::{dropdown} Solution
# In {eq}`adain` the latent is only ever multiplied by a matrix. Divide those matrices by 10 and
# multiply every latent by 10: no image changes, but a step of 0.02 now does what 0.002 did. A
# latent budget means something only beside $\sigma$, or beside the change it causes in pixels.
# :::

# %% tags=["hide-cell"]
stretched = copy.deepcopy(exact)
for layer in stretched.layers:
    layer.affine.weight /= 10
step = 0.02 * torch.randn_like(few).sign()
torch.testing.assert_close(stretched(10 * few + step), exact(few + step / 10))

# %% [markdown]
# **2. How many dimensions has the manifold?** Find a bound from the widths of the layers, and
# compare it with the rank of the Jacobian.
#
# :::{dropdown} Solution
# A layer with $C$ channels uses its row only through $2C$ scales and shifts, so it adds at most
# $\min(2C, \text{row length})$ dimensions. The last layer's shifts pass straight through a linear
# map to three colours, so it adds at most $C + 3$.
# :::

# %% tags=["hide-cell"]
channels = [len(layer.bias) for layer in g.layers]
usable = [2 * c for c in channels[:-1]] + [channels[-1] + 3]
bound = sum(min(count, w.shape[2]) for count in usable)

say(f"The latent has {w[0].numel():,} entries, and the bound is {bound:,}.")

if g.image_size <= 64:  # beyond that, the Jacobian takes gigabytes
    columns = jacobian(exact, few[0])
    rank = int(torch.linalg.matrix_rank(columns, rtol=1e-10))
    assert rank <= bound
    say(f"The rank is {rank}.")

# %% [markdown]
# **3. The steepest step.** Derive the step in {eq}`curvature-descent`, and show that it goes
# downhill along $m$ whatever the $y_\tau$ are. Why does that matter for this loss?
#
# :::{dropdown} Solution
# Minimise $m^\top \Delta$ subject to $\Delta^\top M \Delta = \alpha^2$. The Lagrange condition
# gives $\Delta \propto -M^{-1} m$, and the constraint fixes the factor. Then
# $m^\top \Delta = -\alpha \sqrt{m^\top M^{-1} m} < 0$, because $I$ plus outer products is positive
# definite. The L1 term and the ReLUs make gradients jump, and the loss is not convex. BFGS, which
# fits a true Hessian to the same differences, needs a line search to stay positive definite.
# :::

# %% tags=["hide-cell"]
swings, m = torch.randn(5, 3), torch.randn(3)
M = torch.eye(3) + swings.T @ swings
best = -torch.linalg.solve(M, m) / (m @ torch.linalg.solve(M, m)).sqrt()

rivals = torch.randn(10_000, 3)
rivals /= ((rivals @ M) * rivals).sum(1, keepdim=True).sqrt()  # all of length 1 in M
assert (rivals @ m >= best @ m - 1e-5).all()
