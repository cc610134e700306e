"""From a zip or a folder to a report of matched, missing and unreadable outputs."""
