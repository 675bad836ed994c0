"""How the network's output becomes a spectrum. Written once, for numpy in use and for torch in training."""

from typing import Any

TERMS = 5
"""Weights per cell: of the mixture, of the short and the long estimate, and of two changes of gain within the frame."""


def combine(weights: Any, mask: Any, spectra: Any, long: Any, sine: Any, cosine: Any) -> Any:
    """The target's spectra, given one weight per term and bin, and the short templates' mask."""
    on_mixture, on_short, on_long, on_sine, on_cosine = weights
    return (on_mixture + on_short * mask) * spectra + on_long * long + on_sine * sine + on_cosine * cosine
