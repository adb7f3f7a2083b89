"""Makes a clean patch of one that a harness, an editor or a model has mangled. It needs nothing of the grader."""
