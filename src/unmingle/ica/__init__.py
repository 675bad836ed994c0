"""The method of Jang and Lee (NIPS 2002): ICA filters as a prior for each source, and MAP separation under them."""

from unmingle.ica.basis import Basis
from unmingle.ica.learning import learn
from unmingle.ica.separation import separate

__all__ = ["Basis", "learn", "separate"]
