"""From scores to top-K lists."""
