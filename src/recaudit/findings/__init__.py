"""What the analyses found: typed, made fit to share, and put into words."""
