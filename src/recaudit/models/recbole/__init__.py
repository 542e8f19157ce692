"""RecBole's general recommenders, trained by our loop on our splits."""
