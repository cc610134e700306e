"""A site's hosted judge is set up again from its description alone."""

import json

import pytest

from editrank import judges
from editrank.client.entries import EntryJudge
from editrank.evaluation.entry_judge import judge_like, server_prefix
from editrank.evaluation.judge_sources import judge_options
from editrank.hashing import digest
from editrank.protocols import definitions, get_protocol


def judge_of_a_site(name, protocol_key, settings, prompts=None):
    options = judge_options({server_prefix(name) + key: value for key, value in settings.items()})
    protocol = get_protocol(protocol_key)
    spec = judges.get_judge(name, options).make(options)
    description = json.loads(json.dumps(judges.describe(name, spec, protocol.with_prompts(prompts or {}))))
    return EntryJudge(
        name=name,
        fingerprint=digest(description),
        description=description,
        definition=definitions.to_json(protocol),
        prompts=prompts or {},
        model=description["model"],
        served_by="",
    )


@pytest.mark.parametrize(
    ("name", "protocol", "settings"),
    [
        ("endpoint", "gedit", {"MODEL": "m", "READOUT": "mean", "REASONING_EFFORT": "low"}),
        ("endpoint", "unieditbench-image", {"MODEL": "m", "PROMPT": "unieditbench", "READOUT": "mode"}),
        ("endpoint", "unieditbench-image", {"MODEL": "m", "PROMPT": "unieditbench", "MAX_BLOCKS": "1024"}),
        ("endpoint", "unieditbench-video", {"MODEL": "m", "VIDEO": "whole"}),
        ("endpoint", "unieditbench-video", {"MODEL": "m", "PROMPT": "unieditbench", "VIDEO": "stills"}),
        ("endpoint-b", "gedit", {"MODEL": "m", "PROMPT": "authors", "MAX_TOKENS": "77"}),
        ("endpoint-b", "gedit", {"MODEL": "m", "PROMPT": "authors-qwen"}),
        ("paper", "imgedit", {}),
        ("paper", "imgedit", {"MODEL": "m", "REVISION": "2"}),
        ("paper-qwen", "gedit", {}),
    ],
)
def test_the_fingerprint_is_the_sites_with_no_setting_made(name, protocol, settings):
    theirs = judge_of_a_site(name, protocol, settings)
    assert judge_like(theirs).fingerprint == theirs.fingerprint


def test_the_sites_own_wording_is_used():
    theirs = judge_of_a_site("endpoint", "unieditbench-image", {"MODEL": "m"}, {"naturalness": "Is it real?"})
    assert judge_like(theirs).fingerprint == theirs.fingerprint


def test_a_setting_of_the_users_own_stays(monkeypatch):
    theirs = judge_of_a_site("endpoint", "gedit", {"MODEL": "m"})
    monkeypatch.setenv("EDITRANK_ENDPOINT_MODEL", "mine")
    assert judge_like(theirs).facts.model == "mine"
