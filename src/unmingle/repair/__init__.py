"""Finding and restoring damage. Arrays in, arrays out; one channel at a time.

- Clipping: `levels` and `plateaus` suspect it, `trial` decides, and `peaks` restores it.
- Lost samples: `detection` finds `dropouts` and `clicks`, and `gaps` fills them.
- Hum: `hum` finds steady tones among the `lines`, and `harmonics` gives their waveform. `hiss` is for steady noise.
"""
