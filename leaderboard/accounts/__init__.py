"""Who may use the site, and how much: tokens, quotas, rate limits and rights."""
