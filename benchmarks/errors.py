class RefusalError(Exception):
    """Something cannot be done. The message is written for the person who asked, and is shown as it is."""
