"""Running any of our commands in this process, as `editrank` does on a machine with a site."""

import pkgutil

from django.core.management import call_command

from leaderboard.management import __main__ as site


def run_command(name, *arguments):
    arguments = list(map(str, arguments))
    if name in site.ALL_COMMANDS:
        site.run_command(name, arguments)
    else:
        call_command(name, *arguments)


def parsers():
    """The parser of each of our commands, by its name."""
    return {name: pkgutil.resolve_name(place)(name).parser() for name, place in site.ALL_COMMANDS.items()}
