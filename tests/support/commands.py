"""Running any of our commands in this process, as `editrank` does on a machine with a site."""

from django.core.management import call_command, get_commands, load_command_class

from editrank import cli


def run_command(name, *arguments):
    arguments = list(map(str, arguments))
    if name not in cli.COMMANDS:
        call_command(name, *arguments)
        return

    from leaderboard.management.host import SiteHost  # Some scripts set Django up after importing this.

    command = cli.load_command(name)
    command.execute(command.parse(arguments), SiteHost())


def parsers():
    """The parser of each of our commands, by its name."""
    found = {name: cli.load_command(name).parser() for name in cli.COMMANDS}
    for name, app in get_commands().items():
        if app == "leaderboard":
            found[name] = load_command_class(app, name).create_parser("editrank", name)
    return found
