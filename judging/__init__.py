"""How an output is scored. Knows cases and outputs, and nothing of users, uploads or ranks."""
