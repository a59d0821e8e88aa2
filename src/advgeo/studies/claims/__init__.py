"""Every claim of both papers, and our own conjectures, by the study that tests each."""

from advgeo.studies.claims import fisher_paper, manifold_paper, ours

PAPERS = {"Fisher": fisher_paper.CLAIMS, "manifold": manifold_paper.CLAIMS, "neither": ours.CLAIMS}
