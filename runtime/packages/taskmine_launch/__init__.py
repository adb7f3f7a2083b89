"""Starts a service and its servers. The agent has it as `start-service`, and the grader runs a copy."""
