"""Text for speech that is still going on: tentative words, and settled ones that never change."""
