"""The networks that need no examples: the enhancer knows speech and music, and the splitter tells two voices apart."""
