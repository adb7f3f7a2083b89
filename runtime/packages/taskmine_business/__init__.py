"""The business that an agent is built for: its API, its gateway to models, its client and its customers."""
