"""Audio files, label files, and the paths that output may go to.

Reading: `frames` decodes past any damage, `clock` puts each frame at its time, `track` makes them one run of samples,
and `decoding` gives that as a `Recording`. Writing: `encoding` finds a gain that does not clip, and `writer` makes each
file, with its `metadata` and any `film`.
"""
