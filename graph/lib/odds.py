import math


def chance(log_odds: float) -> float:
    """The logistic function, in a form that cannot overflow."""
    return (1 + math.tanh(log_odds / 2)) / 2
