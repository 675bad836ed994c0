"""Gather the audio that the networks are trained on. docs/training-data.md says how, and credits its makers."""
