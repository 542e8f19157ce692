"""From files and frames to typed columns: formats, parts, ids, times and arrays."""
