"""What is measured of each user's list."""
