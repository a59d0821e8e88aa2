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
# # A gallery of threat models
#
# **What may an attacker do to an image?**
#
# A *threat model* is the answer: a variable that the attacker controls, a way to render it as an
# image, and a budget. Bounding each pixel is the usual choice, but fog and snow change pixels far
# more and still leave the picture plain to see. Lin et al. {cite}`lin` test their defence on such
# *unforeseen* attacks, which are due to Kang et al. {cite}`kang`.
#
# You need [FGSM](ossa.ipynb). The chapter runs in under a minute, and downloads nothing.

# %% tags=["parameters", "hide-cell"]
profile = "standard"  # this chapter is the same under every profile

# %% tags=["hide-input"]
import skimage.data
import torch
from torch import nn

import advgeo
from advgeo.attacks import APGD, JPEG, OMPGD, PGD, Elastic, Fog, Gabor, Snow, smallest_budget
from advgeo.book import open_chapter, show
from advgeo.models import Classifier, SmallResNet
from advgeo.plots.images import gallery

chapter = open_chapter(profile=profile)

# %% [markdown]
# ## One loop
#
# Every iterative attack in the package is the same loop. Start the variable $v$ at random, and
# repeat:
#
# $$
# v \leftarrow \operatorname{project}\Big(v + \alpha \operatorname{sign}
#   \nabla_v\, \mathcal{L}\big(y, f(\operatorname{render}(v))\big)\Big).
# $$ (ascent)
#
# With $v$ the image itself, this is projected gradient descent (PGD) {cite}`madry`: FGSM, many
# times over. The others change what $v$ is, and a few change the step too.
#
# | Attack | The variable | The budget `eps` |
# |---|---|---|
# | `PGD`, `APGD` | the pixels | the change, in the $L_\infty$ or $L_2$ norm |
# | `OMPGD`, `OMFGSM` | a step in a generator's latent | its largest entry |
# | `Fog` | the bumps of a fractal height map | the fog's brightness |
# | `Snow` | the brightness of each flake | the snow's brightness |
# | `Gabor` | a field under a band-pass filter | the texture's brightness |
# | `Elastic` | a smooth flow | how many pixels it moves |
# | `JPEG` | the DCT coefficients | their total change, in half quantisation steps |
#
# ## On one photo
#
# The look of an attack comes from its threat model more than from the network, so an untrained
# one will do, and it needs no download. The latent attack needs a generator too: ours is a toy
# whose latent is a coarse grid of colour shifts. Budgets are larger than usual, so that they show.

# %%
photo = torch.tensor(skimage.data.rocket()[130:386, 190:446]).permute(2, 0, 1)[None] / 255
model = Classifier(SmallResNet(widths=(8, 16, 16))).eval()
label = model(photo).argmax(1)


class Relighting(nn.Module):
    def forward(self, w):
        return (photo + nn.functional.interpolate(w, 256, mode="bicubic")).clamp(0, 1)


attacks = {
    "PGD, L∞ 16/255": PGD(16 / 255, steps=20),
    "PGD, L2 20": PGD(20.0, steps=20, norm="l2"),
    "Latent 0.06": OMPGD(Relighting(), 0.06, steps=20),
    "Fog 1.0": Fog(1.0, steps=20),
    "Snow 0.4": Snow(0.4, step_size=0.002, steps=20),
    "Gabor 0.15": Gabor(0.15, steps=20),
    "Elastic 4 px": Elastic(4.0, steps=20),
    "JPEG 16,384": JPEG(16384.0, steps=20),
}
latent = torch.zeros(1, 3, 4, 4)
attacked = {name: attack(model, photo, label, latent).inputs for name, attack in attacks.items()}

# %% tags=["remove-input"]
show(
    gallery(photo, attacked),
    """**Eight threat models on one photo.** In the corner of each attacked image is its
    difference from the original, scaled to be seen, with grey for no change. The photo is
    scikit-image's `rocket`, by SpaceX (public domain).""",
    alt="A rocket under pixel noise, tinted light, fog, snow, a texture, a warp and JPEG noise.",
)

# %% [markdown]
# Fog, snow and JPEG change the image even with no budget: fog stretches each channel to white,
# snow whitens the scene, and JPEG averages colour over 2 × 2 pixels. [The attack
# reference](../book/attacks.md) lists where our versions differ from the published code.
#
# ## Where the answer is known
#
# For a linear model with two classes, the $L_\infty$ distance to the boundary is the margin over
# $\|\theta\|_1$, by {eq}`linear-steps`. A good attack works just above that budget, and no attack
# can work below it. `smallest_budget` finds that point for each sample.

# %%
line = nn.Linear(20, 2, bias=False).requires_grad_(False)
x = torch.randn(50, 20)
y = line(x).argmax(1)
theta = line.weight[1] - line.weight[0]
distance = (x @ theta).abs() / theta.abs().sum()

found = smallest_budget(PGD(2.0, steps=10, bounds=None), line, x, y, halvings=12)
torch.testing.assert_close(found.eps, distance, atol=2 / 2**12 + 1e-5, rtol=0)

above, below = (APGD(share * distance, bounds=None) for share in (1.01, 0.99))
report = advgeo.evaluate(line, (x, y), {"just above": above, "just below": below})
assert report.to_frame()["accuracy"].tolist() == [0, 1]

# %% [markdown]
# For a real network there is no such formula. An attack that succeeds proves a weakness, and one
# that fails proves nothing, so accuracy under attack is always an upper bound. `APGD`
# {cite}`croce` is the package's strongest pixel attack, and the one to believe.
#
# ## Exercises
#
# **1. Which ball is larger?** An $L_\infty$ budget of 4/255 on a $3 \times 224 \times 224$ image
# allows how long a step in $L_2$?
#
# :::{dropdown} Solution
# A corner of the box has length $\varepsilon\sqrt{d}$, about 6.1. So an $L_2$ budget means little
# without the image size: equal strength for each pixel scales it with the side.
# :::

# %% tags=["hide-cell"]
assert abs(torch.full((3, 224, 224), 4 / 255).norm() - 6.1) < 0.05

# %% [markdown]
# **2. The worst case.** A model keeps 60% accuracy under each of two attacks. What can its accuracy
# be against an attacker who tries both on every image?
#
# :::{dropdown} Solution
# Anything from 20% to 60%, depending on whether the two break the same images. That is why a
# report keeps a verdict for each sample, and offers `worst_case`.
# :::

# %% tags=["hide-cell"]
first = torch.arange(10) < 6
verdicts = advgeo.Report(torch.ones(10).bool(), {"one": first, "other": first.flip(0)})
assert verdicts.worst_case.sum() == 2
