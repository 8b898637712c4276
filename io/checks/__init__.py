"""Finding what is wrong with a store, and the staged changes that repair it. See docs/repair.md."""

from .checker import Checker, check_store
from .finding import Finding, Repair, Severity
from .fixing import FixPlan, plan_fix

__all__ = ["Checker", "Finding", "FixPlan", "Repair", "Severity", "check_store", "plan_fix"]
