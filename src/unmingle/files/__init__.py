"""Everything that touches the disk: audio, label tracks, model files, and the names and folders that they go in."""
