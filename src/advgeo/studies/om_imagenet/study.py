"""OM-ImageNet itself, for the studies that build on it, and its measurements as data frames."""

import math
from dataclasses import dataclass, replace

import pandas as pd
from torch import Tensor

from advgeo.checks import check_choice
from advgeo.data.mixed10 import SPLITS, Split
from advgeo.data.photos import PHOTOS
from advgeo.data.streaming import Images
from advgeo.evaluation.estimates import Estimate
from advgeo.manifold.descent import NoisyAdam
from advgeo.manifold.generator import Generator
from advgeo.studies.om_imagenet.editions import Edition, Originals, Principal, Projected
from advgeo.studies.om_imagenet.measurements import Judge, Photos, Race
from advgeo.studies.om_imagenet.networks import StyleGan, TrainedEncoder
from advgeo.studies.om_imagenet.projector import Projector
from advgeo.studies.om_imagenet.settings import OmImagenetSettings
from advgeo.studies.om_imagenet.sources import Source, source_of
from advgeo.studies.stage import Stage
from advgeo.studies.store import Store
from advgeo.studies.verdicts import report_of

LEARNT_EDITIONS = ("originals", "projections", "PCA")  # those that classifiers train on


@dataclass(frozen=True)
class OmImagenetStudy:
    """`data`, `generator` and `natural` are the data set. A stage that trains or measures on it
    takes `projected` as a field."""

    settings: OmImagenetSettings
    store: Store

    def data(self, split: Split) -> tuple[Images, Tensor, Tensor]:
        """(x, y, w) on the CPU, with x = g(w). It needs the stored records and no image file."""
        check_choice("split", split, SPLITS)
        return self.projected.data(self.store, split)

    def natural(self, split: Split) -> tuple[Images, Tensor]:
        """The originals (x, y) in the same order, downloaded if they can and need to be."""
        check_choice("split", split, SPLITS)
        return self.editions["originals"].images(self.store, split)

    def generator(self) -> Generator:
        """g, on the CPU. Its `sigma` and `latent_std` give the spread of mapped latents."""
        return self.stylegan.load(self.store).cpu()

    @property
    def source(self) -> Source:
        return source_of(self.stylegan.dataset)

    @property
    def stylegan(self) -> StyleGan:
        s = self.settings
        return StyleGan(s.dataset, s.architecture, s.gan, s.perceptual, targets=s.targets)

    @property
    def encoder(self) -> TrainedEncoder:
        return TrainedEncoder(self.stylegan, self.settings.encoder, self.settings.pixel_weight)

    @property
    def projector(self) -> Projector:
        s = self.settings
        return Projector(self.stylegan, s.pixel_weight, s.descent, self.encoder, s.typical_latents)

    @property
    def projected(self) -> Projected:
        if self.settings.route == "ours":
            return Projected(self.projector)
        authors = NoisyAdam(self.settings.baseline_steps)
        return Projected(replace(self.projector, descent=authors, encoder=None))

    @property
    def photos(self) -> Photos:
        return Photos(self.projected.projector, PHOTOS)

    @property
    def race(self) -> Race:
        s = self.settings
        return Race(self.projector, s.race_images, s.race_lengths, s.baseline_steps)

    @property
    def editions(self) -> dict[str, Edition]:
        """The two without an encoder differ in nothing but the generator's training."""
        s = self.settings
        originals = Originals(s.targets or s.dataset, s.architecture.image_size)
        from_the_mean = replace(self.projector, encoder=None)
        untrained = replace(from_the_mean, generator=replace(self.stylegan, recipe=None))
        components = s.pca_components or math.prod(s.architecture.latent_shape)
        return {
            "originals": originals,
            "projections": self.projected,
            "no encoder": Projected(from_the_mean, ("test",)),
            "no encoder, untrained generator": Projected(untrained, ("test",)),
            "PCA": Principal(originals, components, s.perceptual, s.pixel_weight, s.pca_images),
        }

    def training(self) -> pd.DataFrame:
        """A row for each round of the generator's training."""
        return pd.DataFrame(self.store.record(self.stylegan).metrics["rounds"])

    def errors(self, edition: str = "projections", split: Split = "test") -> pd.DataFrame:
        """A row for each image: its loss, perceptual distance, PSNR and what else is stored."""
        stages = {name: e for name, e in self.editions.items() if isinstance(e, Stage)}
        check_choice("edition", edition, list(stages))
        tensors = self.store.record(stages[edition]).tensors
        columns = {n.partition("/")[2]: t for n, t in tensors.items() if n.startswith(f"{split}/")}
        return pd.DataFrame({name: values.numpy() for name, values in columns.items()})

    def verdicts(self) -> pd.DataFrame:
        """A row for each classifier, edition and test image: whether it was read correctly."""
        judges, names = self._judges(), {edition: name for name, edition in self.editions.items()}
        self.store.ensure(judges.values())
        frames = []
        for (trained_on, seed), judge in judges.items():
            report = report_of(self.store.record(judge))
            tested, results = (
                (judge.edition, *judge.others),
                (report.clean, *report.correct.values()),
            )
            for edition, correct in zip(tested, results, strict=True):
                labels = {"trained_on": trained_on, "tested_on": names[edition], "seed": seed}
                frames.append(pd.DataFrame(labels | {"correct": correct.numpy()}))
        return pd.concat(frames).rename_axis("image").reset_index()

    def share_kept(self, trained_on: str, tested_on: str) -> Estimate:
        """An accuracy over that of training and testing on originals.

        Its interval is paired over the test images, and widened by the spread over any seeds.
        """
        verdicts, found = self.verdicts(), []
        for unit in ("image", "seed") if self.settings.judge_seeds > 1 else ("image",):
            means = verdicts.groupby(["trained_on", "tested_on", unit])["correct"].mean()
            pair = means[trained_on, tested_on], means["originals", "originals"]
            found.append(Estimate.of_ratio(*pair))
        return Estimate.around(found[0].value, math.hypot(*(e.high - e.value for e in found)))

    def race_results(self) -> tuple[pd.DataFrame, float]:
        """A row for each route and length, and the loss at the end of the baseline's full run."""
        runs = pd.DataFrame(self.store.record(self.race).metrics["runs"])
        return runs, runs["loss"].iloc[-1]

    def stages(self) -> list[Stage]:
        editions = [edition for edition in self.editions.values() if isinstance(edition, Stage)]
        networks = [network for edition in editions for network in edition.dependencies()]
        measurements = [self.photos, self.race, *self._judges().values()]
        return list(dict.fromkeys([*networks, self.encoder, *editions, *measurements]))

    def published_weights(self) -> list[Stage]:
        return [self.stylegan, self.encoder, self.projected]

    def _judges(self) -> dict[tuple[str, int], Judge]:
        """Classifiers of the originals see every edition; the others see the originals."""
        s, editions = self.settings, self.editions
        originals, *derived = editions.values()
        return {
            (name, seed): Judge(
                editions[name],
                tuple(derived) if name == "originals" else (originals,),
                s.judge_widths,
                s.judge_recipe,
                seed,
            )
            for name in LEARNT_EDITIONS
            for seed in range(s.judge_seeds)
        }
