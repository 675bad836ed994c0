"""Which of several known sources are present in a recording, and when, going by their spectra alone.

1. `bound` scores how well one set of sources explains some frames.
2. `search` looks for the best sets, and gives each source's probability.
3. `chunks` does that for a few seconds of samples, and `stretches` for a whole recording.
"""
