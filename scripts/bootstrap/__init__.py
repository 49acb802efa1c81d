"""Sets up .venv for this computer. It runs before anything is installed, so: standard library only."""
