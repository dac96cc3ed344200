"""Test results, their confidence intervals, and paired comparisons between systems."""
