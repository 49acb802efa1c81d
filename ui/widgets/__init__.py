"""Widgets that any panel may use. None of them knows of a panel."""
