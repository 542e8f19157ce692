"""From a study's config to the runs that it asks for."""
