"""The small regressions that the checks fit, with the sandwich errors that sampling weights call for."""

import numpy as np

from auditkit.arrays import Floats

STEPS = 30


def expit(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(log_odds, -700, 700))))


def logit(probabilities: Floats) -> Floats:
    """Certainties are pulled in, so that they stay finite."""
    held = np.clip(probabilities, 1e-6, 1 - 1e-6)
    return np.asarray(np.log(held / (1 - held)))


def regress(
    columns: Floats, outcome: Floats, weights: Floats, logistic: bool, penalty: float = 1e-6
) -> tuple[Floats, Floats]:
    """The intercept and coefficients by Newton's method, and their standard errors.

    scikit-learn gives no errors, and to import it takes longer than all of these checks together.
    """
    design, weights = np.column_stack([np.ones(len(outcome)), columns]), weights / weights.mean()
    ridge = np.diag([1e-9, *[penalty] * (design.shape[1] - 1)])
    coefficients = np.zeros(design.shape[1])
    for _ in range(STEPS if logistic else 2):
        fitted = expit(design @ coefficients) if logistic else design @ coefficients
        curvature = weights * fitted * (1 - fitted) if logistic else weights
        inverse = np.linalg.pinv((design.T * curvature) @ design + ridge, hermitian=True)
        residuals = weights * (outcome - fitted)
        step = inverse @ (design.T @ residuals - ridge @ coefficients)
        coefficients += step
        if np.abs(step).max() < 1e-7:
            break
    covariance = inverse @ ((design.T * residuals**2) @ design) @ inverse
    return coefficients, np.sqrt(np.abs(np.diag(covariance)))
