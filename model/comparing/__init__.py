"""Comparing two nodes from the window."""
