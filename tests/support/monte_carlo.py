import arviz as az
import numpy as np


def mcse(draws):
    """Of one chain's draws or of several. ArviZ 1.x wants an axis for the chains."""
    return np.asarray(az.mcse(np.atleast_2d(draws))).item()
