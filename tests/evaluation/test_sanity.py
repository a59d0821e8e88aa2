import pandas as pd

from advgeo.evaluation.sanity import masking_checks, pgd_family


def test_a_model_that_more_steps_help_fails_that_check_alone():
    accuracy = pd.DataFrame(0.0, ["sound", "masked"], [*pgd_family(0.1, 10), "APGD"])
    accuracy.loc["masked", "PGD, steps × 4"] = 0.1
    checks = masking_checks(accuracy)
    assert list(checks.index[~checks["passes"]]) == ["More PGD steps never help"]
    assert len(checks) == 4  # none for the latent attack, which was not run
