"""Published methods that a user can ask for, each both as an interval and as a paired test.

docs/published-methods.md gives their formulas and references.
"""

from harness.inference.published.conservative_z import CONSERVATIVE_Z
from harness.inference.published.influence import INFLUENCE
from harness.inference.published.nested_cv import NESTED_CV

METHODS = (INFLUENCE, CONSERVATIVE_Z, NESTED_CV)
INTERVALS = tuple(method.as_interval() for method in METHODS)
TESTS = tuple(method.as_test() for method in METHODS)
