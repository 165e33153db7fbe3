"""Temporal Co-occurrence Probability, and the measures that it is compared with."""

from tcop.cooccurrence import TCOP
from tcop.fitting import MEASURES, fit
from tcop.history import History
from tcop.local_model import Clique
from tcop.scorer import Scorer

__all__ = ["MEASURES", "TCOP", "Clique", "History", "Scorer", "fit"]
