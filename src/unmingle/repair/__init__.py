"""Finding and restoring clipped and lost samples. Arrays in, arrays out; one channel at a time."""
