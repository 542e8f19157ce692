"""The analyses: each makes one table, and perhaps findings."""
