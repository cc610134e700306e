"""The site's pages. A view reads the request, calls the services and hands their results to a template."""
