"""Connecting the judges that this machine is configured with to the `Judge` rows in the database.

A name such as `lite` means whatever the settings make of it. A row is one exact judge, named by its fingerprint.
"""

import logging
import shutil
from collections.abc import Mapping

from django.conf import settings

from benchmarks.models import Version
from benchmarks.services.disclosure import roles_of
from editrank import judges
from editrank.hashing import digest
from editrank.judges import matching
from editrank.judges.base import FEATURES_FOLDER, Backend, JudgeKind, JudgeSpec, JudgeUnavailableError, Options
from editrank.judges.endpoint.settings import EndpointSettings
from editrank.judges.loaded import loaded_judges
from editrank.progress import Progress
from editrank.protocols import definitions
from editrank.protocols.base import REFERENCE, Protocol
from judging.models import Judge

logger = logging.getLogger(__name__)


def default_judge_name(protocol: Protocol, *, with_references: bool = False) -> str:
    """Choose the judge of a new board: the first in EDITRANK_JUDGE that serves the protocol, or else a built-in one."""
    return judges.preferred_judge(settings.EDITRANK_JUDGE, protocol, backend_options(), with_references=with_references)


def backend_options() -> Options:
    """Return the site's settings in the form that backends take, since they cannot read Django's."""
    return Options(settings.EDITRANK_BACKEND_OPTIONS, settings.EDITRANK_DATA / "judges")


def forget_features() -> None:
    """Delete the features that this machine keeps of sources and instructions. Judges make them again as needed."""
    shutil.rmtree(backend_options().folder / FEATURES_FOLDER, ignore_errors=True)


def known_judges() -> dict[str, JudgeKind]:
    """Return every judge that can be named on this machine."""
    return judges.all_judges(backend_options())


def judges_for(protocol: Protocol) -> list[str]:
    """Return the names of the judges that can score under the protocol."""
    return sorted(name for name, kind in known_judges().items() if kind.serves(protocol))


def configured_spec(name: str) -> JudgeSpec:
    """Return the named judge as this machine's settings define it, without loading it."""
    return _kind_of(name).make(backend_options())


def checks_drift(judge: Judge) -> bool:
    """Whether the judge is hosted, and this machine's settings have not switched its checks off."""
    if not judge.model_name:
        return False
    spec = configured_spec(judge.name) if judge.name in known_judges() else None
    return not isinstance(spec, EndpointSettings) or spec.check_drift


def _kind_of(name: str) -> JudgeKind:
    return judges.get_judge(name, backend_options())


def register_judge(name: str, protocol: Protocol, prompts: Mapping[str, str] | None = None) -> Judge:
    """Find or create the row of the judge that `name` means under the current settings.

    `prompts` holds an admin's own wording, by dimension. Call this outside transactions, because it may hash weights.
    """
    judges.check_serves(name, protocol, backend_options())

    name = _kind_of(name).stands_for.get(protocol.key, name)
    own_prompts = _changed_prompts(protocol, prompts or {})
    spec = configured_spec(name)

    description = judges.describe(name, spec, protocol.with_prompts(own_prompts))
    if own_prompts and description == judges.describe(name, spec, protocol):
        raise JudgeUnavailableError(f"The judge {name} reads no rubric, so it cannot be given another prompt.")

    judge = _stored_judge(name, protocol, description, own_prompts)
    while successor := successor_of(judge):
        judge = successor
    return judge


def _stored_judge(name: str, protocol: Protocol, description: Mapping[str, object], prompts: dict[str, str]) -> Judge:
    judge, _ = Judge.objects.get_or_create(
        fingerprint=digest(description),
        defaults={
            "name": name,
            "protocol_key": protocol.key,
            "protocol_definition": definitions.to_json(protocol),
            "description": description,
            "prompts": prompts,
        },
    )
    return judge


def start_new_series(judge: Judge) -> Judge:
    """Give a hosted judge that has drifted a new fingerprint, which its name means from now on."""
    return _stored_judge(judge.name, judge.standard_protocol, _next_description(judge), judge.prompts)


def successor_of(judge: Judge) -> Judge | None:
    """Return the judge that `start_new_series` has made of this one, if it has."""
    if not judge.model_name:
        return None
    return Judge.objects.filter(fingerprint=digest(_next_description(judge))).first()


def _next_description(judge: Judge) -> dict[str, object]:
    return {**judge.description, matching.SERIES: judge.description.get(matching.SERIES, 1) + 1}


def _changed_prompts(protocol: Protocol, prompts: Mapping[str, str]) -> dict[str, str]:
    """Leave out the prompts that are empty or that only repeat the protocol's wording."""
    standard = {dimension.key: dimension.wording(protocol.scale) for dimension in protocol.asked}
    return {key: text for key, text in prompts.items() if text and text != standard.get(key)}


def renew_judge(judge: Judge, protocol: Protocol | None = None) -> Judge:
    """Return the judge that has the same name and prompts under the current settings. It may be the same row.

    `protocol` is that of the version that it is to judge, which may be a later edit of the judge's own.
    """
    if protocol is None or judge.has_rubric_of(protocol):
        return register_judge(judge.name, judge.standard_protocol, judge.prompts)

    # An admin's wording was written for the old rubric, and must not override an edited one.
    return register_judge(judge.name, protocol)


def runnable_spec(judge: Judge) -> JudgeSpec:
    """Return the spec with which this worker would run the judge.

    Raise `JudgeUnavailableError` if the judge is not meant for this worker, or would get another fingerprint here.
    """
    return matching.runnable_spec(_wanted(judge), backend_options(), settings.EDITRANK_WORKER_JUDGES)


def _wanted(judge: Judge) -> matching.WantedJudge:
    return matching.WantedJudge(judge.name, judge.fingerprint, judge.protocol, judge.description)


def backend_for(judge: Judge, progress: Progress) -> Backend:
    """Return the loaded judge. Loading it may unload another, if both do not fit on the GPU."""
    return loaded_judges.get(judge.name, matching.matching_spec(_wanted(judge), backend_options()), progress)


def unseen_roles(judge_name: str, version: Version) -> list[str]:
    """The roles of the pictures that the protocol would show this judge, if it could see them."""
    kind = known_judges().get(judge_name)
    if kind is None or kind.sees_pictures_in(version.protocol):
        return []

    questions = [question for question in version.protocol.questions if not question.metric]
    return [role for role in roles_of(version) if any(role in question.shown_roles for question in questions)]


def lacks_references(judge_name: str, version: Version) -> bool:
    return REFERENCE in unseen_roles(judge_name, version)


def check_sees_references(judge_name: str, version: Version) -> None:
    """Refuse a judge that would not know what the model was asked to do."""
    if lacks_references(judge_name, version):
        kinds = known_judges()
        able_names = [name for name in judges_for(version.protocol) if kinds[name].sees_pictures_in(version.protocol)]
        raise JudgeUnavailableError(
            f"The judge {judge_name} cannot see the reference pictures of {version}. "
            f"These can: {', '.join(able_names)}."
        )


def blind_spot_notice(judge_name: str, version: Version) -> str:
    """Say which pictures the judge scores without. It is empty if there are none."""
    roles = unseen_roles(judge_name, version)
    if not roles:
        return ""

    pictures = " and ".join(f"{role}s" for role in roles)
    return f"The judge {judge_name} cannot see the cases' {pictures}, and scores without them."
