"""Every explainer's summary, under the explainer's name."""

from auditkit.results.lime import Lime
from auditkit.results.pdp import Pdp
from auditkit.results.permutation import Permutation
from auditkit.results.record import Omissible, Record
from auditkit.results.shap import Shap
from auditkit.results.surrogate import Surrogate


class Explanations(Record):
    permutation: Omissible[Permutation] = None
    shap: Omissible[Shap] = None
    pdp: Omissible[Pdp] = None
    lime: Omissible[Lime] = None
    surrogate: Omissible[Surrogate] = None
