"""A Maven repository on the sandbox's loopback, for the one build that finds what a project needs."""
