"""Trained and closed-form recommenders, one to a file."""
