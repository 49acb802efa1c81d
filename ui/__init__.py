"""The window: widgets that show state and forward intent."""
