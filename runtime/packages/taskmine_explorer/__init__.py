"""What mining runs beside a service: finds how it starts, what it answers, and whether its scenarios notice faults."""
