"""From the sources as they were given, and one recording, to its parts.

    marks ──> examples, less the background ──> models ──────────────────┐
                  ^                                                       ├──> parts
                  └── what is surely one speaker's <── activity ──────────┘

1. `roles` tells what each source is here: a voice, a call, another sound, or the background.
2. `analysis` finds when each one sounds.
3. `learning` makes their models, from the `surroundings` of the marks, and so completes a Scene.
4. `separation` separates that Scene.
"""
