"""The model catalogue, icons and theme."""
