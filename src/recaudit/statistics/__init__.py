"""Intervals, tests and corrections, on arrays whose first axis is the users."""
