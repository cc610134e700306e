"""Visiting every route of the site, with every id that could fit."""

import io
import re
import zipfile
from itertools import product

from django.contrib.admindocs.views import simplify_regex
from django.core.cache import cache
from django.urls import URLResolver, get_resolver


def all_routes(patterns=None, prefix=""):
    """Each route as a pattern such as `/boards/<int:pk>/`."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(pattern, URLResolver):
            yield from all_routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield simplify_regex(prefix + str(pattern.pattern))


def addresses(values_for):
    """Fill in each route. `values_for` gets a route and the name of one of its arguments."""
    for route in all_routes():
        names = re.findall(r"<(?:\w+:)?(\w+)>", route)
        template = re.sub(r"<[^>]+>", "{}", route)
        for values in product(*(values_for(route, name) for name in names)):
            yield template.format(*values)


def read(client, address):
    """The status, and the headers and body as bytes. A zip's files are unpacked."""
    cache.clear()  # A rate limit would hide what a route gives.
    response = client.get(address)
    body = response.getvalue()
    if body.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            body = b"".join(map(archive.read, archive.namelist()))
    return response.status_code, response.serialize_headers() + body
