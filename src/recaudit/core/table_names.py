"""The tables that no analysis makes. The others are named in `analyses/registry.py`."""

DATA = "data"  # what was read and left out
TRAINING = "training"  # every run's epochs, for the report alone
