"""Link functions: from the linear predictor to a probability."""

import numpy as np
from scipy import special

from linkprob.compiled import Array

LINKS = ("logit", "probit", "sparse")


def probability(link: str, predictor: Array) -> Array:
    if link == "sparse":
        return -np.expm1(-predictor)
    return special.expit(predictor) if link == "logit" else special.ndtr(predictor)


def log_probability(link: str, predictor: Array, linked: Array) -> Array:
    """The log-probability of each cell's outcome."""
    if link == "sparse":
        return np.where(linked, np.log(np.maximum(probability(link, predictor), 1e-300)), -predictor)
    signed = np.where(linked, predictor, -predictor)
    return special.log_expit(signed) if link == "logit" else special.log_ndtr(signed)
