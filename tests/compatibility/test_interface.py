import pytest

from tests.compatibility import RELEASES, interface, recorded
from tests.compatibility.command_keys import command_keys
from tests.compatibility.python_names import look_up, parameters_of, signature_breaks


def test_the_releases_are_recorded():
    assert {"d42be09", "9169eaa"} <= {folder.name for folder in RELEASES}


@pytest.mark.parametrize(
    "release",
    [folder for folder in RELEASES if (folder / "python_names.json").exists()],
    ids=lambda folder: folder.name,
)
def test_every_name_in_the_manual_is_there_and_takes_its_old_arguments(release):
    breaks = []
    for module, names in recorded(release, "python_names").items():
        # The changelog tells plugins to import from this one module, in place of eight.
        module = module if module == "editrank" else "editrank.plugins"
        for name, released in names.items():
            try:
                current = parameters_of(look_up(module, name))
            except (ImportError, AttributeError):
                breaks.append(f"{module}.{name} has gone")
                continue
            if released is not None:
                breaks += [f"{module}.{name}: {cause}" for cause in signature_breaks(released, current or [])]
    assert breaks == []


@pytest.mark.parametrize("part", ["flags", "routes", "operations"])
def test_every_released_flag_route_and_operation_is_there(release, part):
    assert interface.broken(recorded(release, "interface")[part], getattr(interface, part)()) == []


def test_the_measuring_commands_print_every_released_key(release, fake, tmp_path):
    assert interface.broken(recorded(release, "interface")["command_keys"], command_keys(fake, tmp_path)) == []


@pytest.mark.parametrize(
    ("current", "expected"),
    [
        (lambda a, b=1, d=2, *, c, e=3: None, []),
        (lambda a, b=1, c=2: None, []),
        (lambda a, *, c: None, ["b has gone"]),
        (lambda a, d=2, b=1, *, c: None, ["b has moved"]),
        (lambda a, b, *, c: None, ["b has lost its default"]),
        (lambda a, *, b=1, c: None, ["b is passed in another way"]),
        (lambda a, b=1, *, c, d: None, ["d is new and required"]),
    ],
)
def test_the_check_of_signatures_tells_a_break_from_an_addition(current, expected):
    released = parameters_of(lambda a, b=1, *, c: None)
    assert signature_breaks(released, parameters_of(current)) == expected


def test_the_check_of_facts_tells_a_break_from_an_addition():
    released = ["score --csv takes 1", "required: score --benchmark"]
    assert interface.broken(released, {"score --csv takes 1", "required: doctor --judge"}) == []
    assert interface.broken(released, {"required: score --judge"}) == ["required: score --judge", "score --csv takes 1"]
