"""Every chart, defined once for the page and for the figure files."""
