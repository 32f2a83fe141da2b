"""Student's correction, for a spread that was itself estimated from a few values."""

from scipy.special import ndtri, stdtrit

UPPER_QUANTILE = 0.975  # of a 95% interval


def student_widening(count: int) -> float:
    """How many times wider Student's interval for a mean of so many values is than the normal one."""
    return float(stdtrit(count - 1, UPPER_QUANTILE) / ndtri(UPPER_QUANTILE))
