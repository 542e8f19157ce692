"""The report page, its figures and its LaTeX tables."""
