"""The Encoding tab, and the editors that it shares with the Convert dialog."""
