"""The pages for votes and studies."""
