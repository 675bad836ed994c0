"""The network that knows speech and music without examples, and takes the noise from around them."""
