"""The forms of the site's pages."""
