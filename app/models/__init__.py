"""The model manager: what is installed, fetching and removing it, and proving that it works."""
