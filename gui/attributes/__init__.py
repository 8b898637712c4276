"""The attribute editor."""
