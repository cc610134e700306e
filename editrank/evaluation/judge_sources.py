"""Getting a judge by its name, or by the address at which `editrank serve_judge` offers it."""

import logging
import os
from collections.abc import Mapping

from editrank import judges
from editrank.cases.about import find_protocol
from editrank.errors import InputError
from editrank.evaluation.judge import Judge
from editrank.evaluation.local_judge import LoadedModel, LocalJudge
from editrank.folders import working_folder
from editrank.judges.base import Options
from editrank.judges.variables import warn_of_unused
from editrank.progress import stage_bars
from editrank.protocols.base import Protocol

logger = logging.getLogger(__name__)


def load_judge(
    name: str = "lite",
    protocol: str | os.PathLike[str] | Protocol | None = None,
    *,
    device: object = None,
    batch_size: int | None = None,
    settings: Mapping[str, object] | None = None,
    token: str | None = None,
) -> Judge:
    """Load a judge, downloading its weights if need be. `name` may also be the address of a served judge.

    Without a `protocol` it scores under "unieditbench-image", or under its own if it has only that. In `evaluate` it
    then takes the benchmark's protocol, where it can. `protocol` is a key, or the path of a protocol's file.

    `device` is such as "cuda:1" or a `torch.device`. `settings` overrides `EDITRANK_*` environment variables for this
    judge alone. `token` is for a served judge. An argument that this judge has no use for is named in a warning.
    """
    if not isinstance(name, str):
        raise InputError(f"The judge's name must be text, and is of the type {type(name).__name__}.")
    wanted_protocol = find_protocol(os.fspath(protocol)) if isinstance(protocol, str | os.PathLike) else protocol
    given = _as_variables(device, batch_size, settings or {})

    if _is_address(name):
        from editrank.evaluation.serving.client import RemoteJudge

        for variable in given:
            logger.warning("%s has no effect on the judge at %s, whose server decides that.", variable, name)
        return RemoteJudge(name, token, wanted_protocol)

    if token:
        logger.warning("The token is not used, since it is for a served judge. A hosted judge's key is a setting.")

    options = judge_options(None, None, given)
    kind = judges.get_judge(name, options)
    chosen_protocol = wanted_protocol or judges.usual_protocol(kind)
    judges.check_serves(name, chosen_protocol, options)

    name = kind.stands_for.get(chosen_protocol.key, name)
    kind = judges.get_judge(name, options)
    warn_of_unused(name, kind, options, given)
    with stage_bars() as progress:
        model = LoadedModel(name, kind, kind.make(options), progress)
    return LocalJudge(model, chosen_protocol, follows_benchmark=wanted_protocol is None)


def load_judge_for(name: str, protocol: Protocol) -> Judge:
    """Load a judge under this protocol if it can take that, and otherwise under its own."""
    if isinstance(name, str) and not _is_address(name):
        kind = judges.get_judge(name, judge_options(None, None, {}))
        if kind.serves(protocol):
            return load_judge(name, protocol)
    return load_judge(name)


def _is_address(name: str) -> bool:
    return name.startswith(("http://", "https://"))


def judge_options(device: object, batch_size: int | None, settings: Mapping[str, object]) -> Options:
    values = {key: value for key, value in os.environ.items() if key.startswith(("EDITRANK_", "OPENAI_")) and value}
    return Options(values | _as_variables(device, batch_size, settings), working_folder() / "judges")


def _as_variables(device: object, batch_size: int | None, settings: Mapping[str, object]) -> dict[str, str]:
    arguments = {
        "EDITRANK_DEVICE": f"cuda:{device}" if isinstance(device, int) else device,
        "EDITRANK_BATCH_SIZE": batch_size,
    }

    variables = {key: str(value) for key, value in settings.items()}
    for key, value in arguments.items():
        if value is not None and variables.setdefault(key, str(value)) != str(value):
            raise InputError(f"{key} is {variables[key]} in the settings, and {value} as an argument. Give only one.")
    return variables
