"""The REST API. Like the pages, it is a thin caller of services."""
