"""What each check found beside its findings, under the check's name."""

from auditkit.results.decisions import DecisionEvidence
from auditkit.results.inputs import InputEvidence
from auditkit.results.performance import PerformanceEvidence
from auditkit.results.trust import TrustEvidence


class Evidence(TrustEvidence, DecisionEvidence, PerformanceEvidence, InputEvidence):
    pass
