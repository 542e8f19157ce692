"""Runs that need no training: importing lists, re-ranking them, and selecting among them."""
