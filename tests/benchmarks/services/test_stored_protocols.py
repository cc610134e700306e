"""A version keeps its protocol, whatever happens to the registered one."""

import importlib
import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from benchmarks.models import Version
from benchmarks.services import drafts
from benchmarks.services.imports import import_cases
from benchmarks.services.versions import content_digest, freeze
from editrank.cases.folder import read_dataset
from editrank.errors import RefusalError
from editrank.protocols import all_protocols, built_in_protocols, definitions
from judging.services.judges import register_judge, renew_judge
from leaderboard.boards.opening import open_board
from tests.support.files import outputs
from tests.support.flows import drain, fresh, judged
from tests.support.requests import PROTOCOL

[QUESTION] = PROTOCOL.questions
FEWER_DIMENSIONS = replace(PROTOCOL, questions=(replace(QUESTION, dimensions=QUESTION.dimensions[:2]),))
OTHER_ARITHMETIC = replace(PROTOCOL, arithmetic=replace(PROTOCOL.arithmetic, geometric=True))
OTHER_WORDS = replace(PROTOCOL, caveat="Read with care.")

migration = importlib.import_module("benchmarks.migrations.0007_protocol_definitions")


@pytest.fixture
def register(monkeypatch):
    """Replaces the registered protocol, or removes it if given None."""

    def register(protocol):
        for registry in (all_protocols(), built_in_protocols()):
            if protocol:
                monkeypatch.setitem(registry, PROTOCOL.key, protocol)
            else:
                monkeypatch.delitem(registry, PROTOCOL.key)

    return register


@pytest.fixture
def import_again(tmp_path):
    return lambda: import_cases(read_dataset(tmp_path / "toy").records, slug="toy", name="Toy")


@pytest.mark.parametrize("registered", [FEWER_DIMENSIONS, None], ids=["edited", "removed"])
def test_a_frozen_version_and_its_draft_keep_their_protocol(version, register, registered):
    register(registered)
    assert fresh(version).protocol == PROTOCOL
    assert content_digest(fresh(version)) == version.digest
    assert drafts.open_draft(version.benchmark).protocol == PROTOCOL


@pytest.mark.parametrize(
    ("edited", "same_digest", "same_judge"),
    [(FEWER_DIMENSIONS, False, False), (OTHER_ARITHMETIC, False, True), (OTHER_WORDS, True, True)],
    ids=["rubric", "arithmetic", "words"],
)
def test_the_same_cases_under_an_edited_protocol_make_a_new_version(
    version, register, import_again, edited, same_digest, same_judge
):
    register(edited)
    second = fresh(import_again().version)

    assert second.number == 2
    assert second.protocol == edited
    assert (second.digest == version.digest) == same_digest
    assert (second.boards.get().judge == version.boards.get().judge) == same_judge
    assert not import_again().created


def test_freezing_stores_the_definition_of_a_draft_that_has_none(version):
    draft = drafts.open_draft(version.benchmark)
    draft.cases.first().delete()
    Version.objects.filter(pk=draft.pk).update(protocol_definition="")
    freeze(fresh(draft))
    assert definitions.from_json(fresh(draft).protocol_definition) == PROTOCOL


def test_the_migration_gives_a_version_the_original_definition_and_not_todays(version, register):
    Version.objects.update(protocol_definition="")
    register(FEWER_DIMENSIONS)
    migration.store_definitions(apps, SimpleNamespace(connection=connection))
    assert fresh(version).protocol.keys == PROTOCOL.keys
    assert content_digest(fresh(version)) == version.digest


def test_the_migrations_definitions_are_those_that_a_key_alone_stands_for():
    originals = json.loads(migration.FIRST_PROTOCOLS.read_text())
    assert len(originals) == 5
    for definition in originals.values():
        protocol = definitions.from_json(json.dumps(definition))
        assert definitions.has_original_rubric(protocol)
        assert definitions.has_original_scoring(protocol)


@pytest.mark.parametrize("registered", [FEWER_DIMENSIONS, None], ids=["edited", "removed"])
def test_an_old_board_goes_on_judging_under_its_own_protocol(board, ada, client, register, registered):
    register(registered)
    entry = judged(ada, fresh(board), outputs("Alpha"))

    assert set(entry.standing.dimensions) == set(PROTOCOL.keys)
    assert "Alpha" in client.get(board.get_absolute_url()).text


def test_a_version_under_an_edited_rubric_gets_a_judge_that_asks_it(board, register, import_again):
    register(FEWER_DIMENSIONS)
    new_board = import_again().version.boards.get()

    assert new_board.judge != board.judge
    assert new_board.judge.protocol == FEWER_DIMENSIONS
    assert fresh(board).judge.protocol == PROTOCOL


def test_a_judge_with_another_rubric_gets_no_board(version):
    with pytest.raises(RefusalError, match="asks other questions"):
        open_board(version, "en", register_judge("fake", FEWER_DIMENSIONS))


@pytest.mark.parametrize(("edited", "new_calls"), [(FEWER_DIMENSIONS, 4), (OTHER_ARITHMETIC, 0)])
def test_entries_are_judged_again_only_under_another_rubric(
    board, ada, fake, register, import_again, edited, new_calls
):
    judged(ada, board, outputs())
    earlier_calls = fake.calls

    register(edited)
    new_board = import_again().version.boards.get()
    drain()

    assert fake.calls - earlier_calls == new_calls
    assert new_board.protocol == edited
    assert set(new_board.entries.get().standing.dimensions) == set(edited.keys)
    assert set(board.entries.get().standing.dimensions) == set(PROTOCOL.keys)


def test_an_admins_wording_is_dropped_with_the_rubric_that_it_was_written_for(fake):
    judge = register_judge("fake", PROTOCOL)
    judge.prompts = {"naturalness": "Is it real?"}

    assert renew_judge(judge, FEWER_DIMENSIONS).protocol == FEWER_DIMENSIONS
