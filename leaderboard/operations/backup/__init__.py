"""A whole site as a folder that any database and any storage can be filled from."""
