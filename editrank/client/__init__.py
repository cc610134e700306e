"""The HTTP client that `editrank submit` and `editrank validate --site` use to talk to a site."""
