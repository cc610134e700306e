"""Reading the HTML of a page."""

import re


def compact_html(response):
    """The response's HTML without the line breaks and indentation of its templates, to search for a string in.

    Each run of whitespace becomes one space. None is left just inside an element, or between two tags.
    """
    html = " ".join(response.text.split())
    html = re.sub(r"(<\w[^>]*?) ?> ?", r"\1>", html)
    return html.replace(" </", "</").replace("> <", "><")
