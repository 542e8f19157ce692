"""The entry layer: one module for each kind of job, and the only code that knows paths."""
