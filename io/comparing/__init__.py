"""Comparing two arrays, groups or stores, in any formats. See docs/comparing.md."""

from .elements import Tolerance
from .nodes import Comparison, Criteria, NodeComparison, Verdict, compare

__all__ = ["Comparison", "Criteria", "NodeComparison", "Tolerance", "Verdict", "compare"]
