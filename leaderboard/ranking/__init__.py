"""From scores to places."""
