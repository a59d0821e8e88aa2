"""`results/` holds exactly what the standard profile reads."""

from advgeo.studies.fisher_paper.study import FisherStudy
from advgeo.studies.folders import RESULTS
from advgeo.studies.profile import load_profile
from advgeo.studies.record import Record
from advgeo.studies.registry import STUDIES, studies_of
from advgeo.studies.store import Store


def test_every_record_is_there_whole_and_nothing_else():
    profile = load_profile()
    studies = [STUDIES[name](profile, Store(stored_only=True)) for name in studies_of(profile)]
    paths = list(RESULTS.glob("*/*.json"))
    assert {path.stem for path in paths} == {s.key for study in studies for s in study.stages()}
    weights = {path.name.split(".")[0] for path in RESULTS.glob("*/*.weights.safetensors")}
    assert weights == {stage.key for study in studies for stage in study.published_weights()}
    for path in paths:
        Record.read(path).check_files()
    assert sum(path.stat().st_size for path in RESULTS.rglob("*")) < 80e6


def test_the_lenets_are_about_as_accurate_as_the_papers():
    study = FisherStudy(load_profile().mnist, Store(stored_only=True))
    means = study.accuracies().groupby(["defence", "training"])["accuracy"].mean()
    assert means["undefended"].min() >= 0.98
    assert means["OPP"].min() >= 0.93
