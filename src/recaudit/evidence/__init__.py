"""From runs, or from outcomes that were measured elsewhere, to observations."""
