"""The command `check-examples`."""
