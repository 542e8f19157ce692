"""From users' columns to groups, and to the traits that the search for segments reads."""
