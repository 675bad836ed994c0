"""The local page: a small server over the public API, and plain JavaScript modules in static/.

- `server` listens, `guard` checks each request, and `routes` hands it to the `project`. `state` is what the page gets.
- `work` is what the user has marked and chosen, `history` undoes it, and `storage` keeps it between runs.
- `worker` runs the slow jobs: `opening`, `repairs`, `separation` and `exports`.
- Decoded `tracks` lie in the temporary `workspace`, and `tiles` draws them.
"""
