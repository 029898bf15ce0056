"""Every explainer's summary, under the explainer's name."""

from auditkit.results.curves import Ale, Pdp
from auditkit.results.interactions import Interactions
from auditkit.results.lime import Lime
from auditkit.results.native import NativeImportance
from auditkit.results.permutation import Permutation
from auditkit.results.record import Omissible, Record
from auditkit.results.shap import Shap
from auditkit.results.surrogate import Surrogate


class Explanations(Record):
    permutation: Omissible[Permutation] = None
    shap: Omissible[Shap] = None
    pdp: Omissible[Pdp] = None
    lime: Omissible[Lime] = None
    ale: Omissible[Ale] = None
    interactions: Omissible[Interactions] = None
    native_importance: Omissible[NativeImportance] = None
    surrogate: Omissible[Surrogate] = None
