"""Speech models and what they share. Imports neither a backend nor the app."""
