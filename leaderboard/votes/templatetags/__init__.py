"""Template tags that show votes on pages of other packages."""
