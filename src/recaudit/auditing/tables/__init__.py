"""One module for each summary table, or for a few that share their work."""
