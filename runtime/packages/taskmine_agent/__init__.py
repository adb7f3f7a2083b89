"""Runs a builder's code beside the business: a submitted agent, or a command of `taskmine exec`."""
