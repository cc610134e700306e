"""What is measured: protocols, cases and their media."""
