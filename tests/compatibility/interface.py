"""What programs see from outside: the commands' flags, the site's routes and the API's schema.

Each is a set of one-line facts, so that a later release must only keep every released fact true.
"""

import re

from django.urls import URLResolver, get_resolver
from drf_spectacular.generators import SchemaGenerator

from tests.support.commands import parsers


def flags():
    facts = set()
    for command, parser in parsers().items():
        positionals = [action for action in parser._actions if not action.option_strings]
        for action in parser._actions:
            for name in action.option_strings or [f"argument {positionals.index(action) + 1}"]:
                facts.add(f"{command} {name} takes {1 if action.nargs is None else action.nargs}")
                if action.nargs == "+" and not action.option_strings and action is positionals[-1]:
                    facts.add(f"{command} {name} takes 1")  # A last argument that takes several also takes one.
                facts.update(f"{command} {name} accepts {choice}" for choice in action.choices or ())
                if action.required:
                    facts.add(f"required: {command} {name}")
                else:
                    facts.add(f"{command} {name} is optional")
    return facts


def routes(patterns=None, prefix=""):
    """Ours, without those that Django's admin and allauth bring."""
    facts = set()
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern)
        if not isinstance(pattern, URLResolver):
            facts.add(f"/{route} is named {pattern.name}")
        elif not route.startswith(("admin/", "accounts/")):
            facts |= routes(pattern.url_patterns, route)
    return facts


def operations():
    schema = SchemaGenerator().get_schema(public=True)
    facts = set()
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            name = f"{method.upper()} {path}"
            facts.add(f"{name} is {operation['operationId']}")
            for parameter in operation.get("parameters", ()):
                facts.add(f"{name} takes {parameter['name']} in the {parameter['in']}")
                if parameter.get("required"):
                    facts.add(f"required: {name} {parameter['name']}")
            for body in operation.get("requestBody", {}).get("content", {}).values():
                for key, required in _keys(schema, body.get("schema", {})):
                    facts.add(f"{name} takes {key}")
                    if required:
                        facts.add(f"required: {name} {key}")
            for status, response in operation["responses"].items():
                facts.add(f"{name} answers {status}")
                for body in response.get("content", {}).values():
                    facts.update(f"{name} gives {key}" for key, _ in _keys(schema, body.get("schema", {})))
    return facts


def _keys(schema, shape, prefix=""):
    """Each key's path with its type, and whether it is required."""
    if "$ref" in shape:
        shape = schema["components"]["schemas"][shape["$ref"].rpartition("/")[2]]
    for part in (*shape.get("allOf", ()), *shape.get("oneOf", ())):
        yield from _keys(schema, part, prefix)
    for inner in ("items", "additionalProperties"):
        if isinstance(shape.get(inner), dict):
            yield from _keys(schema, shape[inner], f"{prefix}*.")
    for key, value in shape.get("properties", {}).items():
        yield f"{prefix}{key} ({value.get('type', 'any')})", key in shape.get("required", ())
        yield from _keys(schema, value, f"{prefix}{key}.")


def broken(released, current):
    """The released facts that no longer hold, and what an old command or operation has begun to require."""
    old_requirements = {fact for fact in released if fact.startswith("required: ")}
    gone = set(released) - old_requirements - current
    old_subjects = {_subject(fact) for fact in released}
    new_requirements = {fact for fact in current if fact.startswith("required: ")} - old_requirements
    return sorted(gone | {fact for fact in new_requirements if _subject(fact) in old_subjects})


def _subject(fact):
    """The command, or the method and path, that a fact is about."""
    return re.match(r"(?:required: )?([A-Z]+ \S+|\S+)", fact)[1]
