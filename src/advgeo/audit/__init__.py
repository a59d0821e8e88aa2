"""A robustness report on a user's own model and images."""

from advgeo.audit.findings import Audit
from advgeo.audit.run import audit

__all__ = ["Audit", "audit"]
