"""The report's sections. Each file holds one: its rows, its charts and its text."""
