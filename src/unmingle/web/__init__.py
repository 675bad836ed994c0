"""The local page: a small server over the public API, and plain JavaScript modules in static/."""
