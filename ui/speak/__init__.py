"""The Speak panel: type, then listen."""
