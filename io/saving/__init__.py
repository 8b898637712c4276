"""Saves that are all or nothing, and the history that lets each be reverted. See docs/saving.md."""
