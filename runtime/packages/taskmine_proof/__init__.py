"""What the gates find out about an `agent` task. It runs on the solved workspace, and is not part of any task."""
