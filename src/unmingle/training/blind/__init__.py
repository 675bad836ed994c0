"""Training of the two blind networks, the enhancer and the splitter."""
