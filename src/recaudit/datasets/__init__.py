"""From published archives and users' own files to interactions, items and splits."""
