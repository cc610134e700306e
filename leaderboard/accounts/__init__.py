"""Who uses the site: signing in, tokens, roles, rights and rate limits."""
