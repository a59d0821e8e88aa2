"""`results/` holds all that the published book reads, and only records of the standard profile."""

from advgeo.studies.fisher_paper.study import FisherStudy
from advgeo.studies.folders import RESULTS
from advgeo.studies.profile import load_profile
from advgeo.studies.record import Record
from advgeo.studies.registry import STUDIES
from advgeo.studies.store import Store


def test_every_record_is_there_whole_and_nothing_else():
    profile = load_profile()
    studies = {name: build(profile, Store(stored_only=True)) for name, build in STUDIES.items()}
    keys = {name: {stage.key for stage in study.stages()} for name, study in studies.items()}
    paths = list(RESULTS.glob("*/*.json"))
    stored = {path.stem for path in paths}
    assert set().union(*(keys[name] for name in profile.studies)) <= stored
    assert stored <= set().union(*keys.values())
    weights = {path.name.split(".")[0] for path in RESULTS.glob("*/*.weights.safetensors")}
    wanted = {stage.key for study in studies.values() for stage in study.published_weights()}
    assert weights == wanted & stored
    for path in paths:
        Record.read(path).check_files()
    assert sum(path.stat().st_size for path in RESULTS.rglob("*")) < 80e6


def test_the_lenets_are_about_as_accurate_as_the_papers():
    study = FisherStudy(load_profile().mnist, Store(stored_only=True))
    means = study.accuracies().groupby(["defence", "training"])["accuracy"].mean()
    assert means["undefended"].min() >= 0.98
    assert means["OPP"].min() >= 0.93
