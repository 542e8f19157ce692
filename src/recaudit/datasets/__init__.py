"""From published archives and users' own files to interactions, groups and splits."""
