"""A study's settings, composed from each stage's and validated before any job starts."""
