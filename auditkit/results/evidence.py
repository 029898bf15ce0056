"""What each check found beside its findings, under the check's name."""

from auditkit.results.trust import TrustEvidence


class Evidence(TrustEvidence):
    pass
