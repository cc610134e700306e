"""Any server with OpenAI's chat API as a judge.

`EDITRANK_ENDPOINT_MODEL` makes the judge `endpoint`, and `EDITRANK_ENDPOINT_X_MODEL` makes `endpoint-x`. The judges
`paper`, `paper-qwen` and `paper-gemini` are endpoints too, which ask for each paper's own model in its own way.

This module reads the operator's variables into a spec. `settings` works out how an endpoint is asked under one
protocol, `backend` builds a request and reads its reply, and `server` sends it.
"""

import math
import re
from dataclasses import asdict, dataclass
from functools import partial

from editrank.judges.base import Backend, JudgeKind, JudgeUnavailableError, Options
from editrank.judges.endpoint.settings import GOOGLE_HOST, OPENAI_HOST, EndpointSettings, Prompt, ScriptPrompt
from editrank.judges.prompts import script
from editrank.judges.prompts.rubric import JsonPrompt
from editrank.judges.prompts.script import known_scripts
from editrank.judges.prompts.unieditbench import PINS
from editrank.judges.prompts.visuals import Stills
from editrank.judges.variables import ENDPOINT_MODEL
from editrank.judges.vlm import configured_authors_prompt
from editrank.media.facts import Kind
from editrank.progress import Progress
from editrank.protocols.base import Protocol

OPENAI = f"https://{OPENAI_HOST}/v1"
GOOGLE = f"https://{GOOGLE_HOST}/v1beta/openai"
#: The values of an endpoint's `PROMPT` variable. The first is the default.
_PROMPTS = ("rubric", "unieditbench", "authors", "authors-qwen")


@dataclass(frozen=True)
class EndpointSpec(EndpointSettings):
    """An endpoint's settings as a `JudgeSpec`."""

    def describe(self, protocol: Protocol) -> dict[str, object]:
        method = self.method(protocol)
        description: dict[str, object] = {"backend": "endpoint", "model": method.model, "revision": self.revision}
        if self.reasoning_effort:
            description["reasoning_effort"] = self.reasoning_effort

        if protocol.medium == Kind.VIDEO:
            description["video"] = "whole" if method.format.whole_clips else asdict(Stills())

        if method.script:
            return description | {
                "prompt": dict(method.script.file.constants),
                "request": method.format.describe(),
                "readout": method.readout,
                "published_as": method.published_as,
            }

        if not method.format.whole_clips:
            description["sizing"] = asdict(self.sizing)
        return description | self._json_prompt().describe(protocol)

    def load(self, progress: Progress) -> Backend:
        from editrank.judges.endpoint.backend import EndpointJudge  # this imports the OpenAI client

        return EndpointJudge(self)


def endpoints(options: Options) -> dict[str, JudgeKind]:
    """Return a judge, by name, for each `EDITRANK_ENDPOINT_*MODEL` variable that is set."""
    judges = {}
    for variable in options.values:
        match = ENDPOINT_MODEL.fullmatch(variable)
        if match:
            prefix, label = match.groups()
            name = f"endpoint-{label.lower()}" if label else "endpoint"
            judges[name] = _endpoint_kind(prefix, options)
    return judges


def _endpoint_kind(prefix: str, options: Options) -> JudgeKind:
    """Describe the endpoint whose variables start with `prefix`. They are checked only when its spec is made."""
    model = options.values[f"{prefix}MODEL"]
    prompt_name = options.values.get(f"{prefix}PROMPT", "rubric")
    variant = _script_variant(prompt_name, model)

    if variant:
        prompt_words = "the prompts of each benchmark's authors"
        protocols = frozenset({*known_scripts(), *PINS})
    elif prompt_name == "unieditbench":
        prompt_words = "UniEditBench's prompt"
        protocols = frozenset(PINS)
    else:
        prompt_words = "EditRank's own rubric"
        protocols = None

    return JudgeKind(
        f"{model}, served from elsewhere, with {prompt_words}.",
        partial(_endpoint, prefix),
        protocols=protocols,
        explains=True,
        sees_pictures=protocols is None,
        writes=True,
        sees_pictures_under=_protocols_with_pictures(),
    )


def _script_variant(prompt: str, model: str) -> str:
    """Return which judge of the authors' scripts is copied, or "" if the prompt is no script's.

    The scripts call Qwen2.5-VL in another way than OpenAI's models.
    """
    if prompt == "authors-qwen":
        return script.QWEN
    if prompt == "authors":
        return script.QWEN if re.search(r"qwen2[._-]?5[_-]?vl", model, re.IGNORECASE) else script.OPENAI
    return ""


def _protocols_of(variant: str) -> frozenset[str]:
    """Return the keys of the protocols whose script can call this kind of judge."""
    return frozenset(key for key, authors_script in known_scripts().items() if variant in authors_script.judges)


def _protocols_with_pictures() -> frozenset[str]:
    """Return the keys of the protocols whose script shows a case's references and target."""
    return frozenset(key for key, authors_script in known_scripts().items() if authors_script.sees_pictures)


def _endpoint(prefix: str, options: Options) -> EndpointSpec:
    """Make the spec of an endpoint that the operator has set up."""
    prompt_name = options.choice(f"{prefix}PROMPT", *_PROMPTS)
    variant = _script_variant(prompt_name, options.values[f"{prefix}MODEL"])

    prompt: Prompt
    if variant:
        options.choice(f"{prefix}READOUT", "generate")  # this refuses any other readout
        prompt = _script_prompt(variant, options)
    elif prompt_name == "unieditbench":
        prompt = configured_authors_prompt(options, options.choice(f"{prefix}READOUT", "generate", "mode", "mean"))
    else:
        prompt = JsonPrompt(options.choice(f"{prefix}READOUT", "structured", "generate", "mean"))

    return _spec(prefix, options, prompt)


def _paper(options: Options) -> EndpointSpec:
    """Make the spec of the judge `paper`, which may take the address and key of other variables.

    They are taken as a pair, so that a key never goes to a server that it was not meant for.
    """
    pairs = [("EDITRANK_PAPER_URL", "EDITRANK_PAPER_KEY")]
    if "EDITRANK_ENDPOINT_MODEL" not in options.values:  # otherwise this pair belongs to the judge `endpoint`
        pairs.append(("EDITRANK_ENDPOINT_URL", "EDITRANK_ENDPOINT_KEY"))
    pairs.append(("OPENAI_BASE_URL", "OPENAI_API_KEY"))

    in_use = [(url, key) for url, key in pairs if url in options.values or key in options.values]
    prompt = _script_prompt(script.OPENAI, options)
    return _spec("EDITRANK_PAPER_", options, prompt, server=in_use[0] if in_use else None)


def _paper_qwen(options: Options) -> EndpointSpec:
    prompt = _script_prompt(script.QWEN, options)
    return _spec("EDITRANK_PAPER_QWEN_", options, prompt, usual_url="http://127.0.0.1:8001/v1")


def _paper_gemini(options: Options) -> EndpointSpec:
    """Make the spec of the judge `paper-gemini`. Google's own variable for a key is read only for Google's address."""
    prefix = "EDITRANK_PAPER_GEMINI_"
    has_own_server = f"{prefix}URL" in options.values or f"{prefix}KEY" in options.values
    server = None if has_own_server else (f"{prefix}URL", "GEMINI_API_KEY")
    return _spec(prefix, options, _script_prompt(script.GEMINI, options), usual_url=GOOGLE, server=server)


def _script_prompt(variant: str, options: Options) -> ScriptPrompt:
    local_copies = {}
    for protocol_key, authors_script in known_scripts().items():
        path = options.path(authors_script.file.variable)
        if path:
            local_copies[protocol_key] = path

    return ScriptPrompt(variant, local_copies, configured_authors_prompt(options, "generate"))


def _spec(
    prefix: str, options: Options, prompt: Prompt, usual_url: str = OPENAI, server: tuple[str, str] | None = None
) -> EndpointSpec:
    """Read the settings that every endpoint has, and check them. `server` names another URL and KEY to read."""
    url_variable, key_variable = server or (f"{prefix}URL", f"{prefix}KEY")
    timeout = _amount(options, f"{prefix}TIMEOUT")
    if timeout == 0:
        raise JudgeUnavailableError(f"{prefix}TIMEOUT must be above 0.")

    spec = EndpointSpec(
        prefix=prefix,
        url=options.values.get(url_variable, usual_url),
        key=options.values.get(key_variable, "").strip(),
        model=options.values.get(f"{prefix}MODEL", ""),
        revision=options.values.get(f"{prefix}REVISION", ""),
        prompt=prompt,
        max_blocks=options.number(f"{prefix}MAX_BLOCKS"),
        concurrency=options.number(f"{prefix}CONCURRENCY") or 8,
        timeout=timeout or 120,
        prices=(_amount(options, f"{prefix}PRICE_IN") or 0, _amount(options, f"{prefix}PRICE_OUT") or 0),
        cap_dollars=_amount(options, f"{prefix}CAP_DOLLARS"),
        cap_tokens=options.number(f"{prefix}CAP_TOKENS"),
        max_tokens=options.number(f"{prefix}MAX_TOKENS"),
        reasoning_effort=options.values.get(f"{prefix}REASONING_EFFORT", ""),
        accept_address=options.choice(f"{prefix}ACCEPT_ADDRESS", "false", "true") == "true",
        video=options.choice(f"{prefix}VIDEO", "stills", "whole") if f"{prefix}VIDEO" in options.values else "",
        check_drift=options.choice(f"{prefix}CHECK_DRIFT", "true", "false") == "true",
    )

    # A cap in dollars needs prices. Only the papers' own models come with theirs.
    is_hosted_paper = prefix in ("EDITRANK_PAPER_", "EDITRANK_PAPER_GEMINI_")
    has_list_prices = is_hosted_paper and not spec.model and not any(spec.prices)
    if spec.cap_dollars is not None and not all(spec.prices) and not has_list_prices:
        raise JudgeUnavailableError(f"{prefix}CAP_DOLLARS needs {prefix}PRICE_IN and {prefix}PRICE_OUT.")

    key_is_plain = spec.key.isascii() and spec.key.isprintable()
    if not spec.url.startswith(("http://", "https://")) or not key_is_plain:
        raise JudgeUnavailableError(
            f"{prefix}URL must start with https:// or http://, and {prefix}KEY must be plain text."
        )
    return spec


def _amount(options: Options, name: str) -> float | None:
    """Read a decimal number that is not negative. Returns None if the variable is not set."""
    text = options.values.get(name)
    if text is None:
        return None
    if not re.fullmatch(r"\d+(\.\d*)?", text) or not math.isfinite(float(text)):
        raise JudgeUnavailableError(f"{name} must be a number such as 2.50, not '{text}'.")
    return float(text)


CONFIGURED = {"endpoint": endpoints}
JUDGES = {
    "paper": JudgeKind(
        "The judge of each benchmark's paper, or a model set in its place, asked as the authors' script asks it.",
        _paper,
        protocols=_protocols_of(script.OPENAI),
        explains=True,
        stands_for=dict.fromkeys(PINS, "unieditbench-4b") | dict.fromkeys(_protocols_of(script.GEMINI), "paper-gemini"),
        sees_pictures_under=_protocols_with_pictures(),
    ),
    "paper-gemini": JudgeKind(
        "The judge of OpenVE-Bench, or a model set in its place, asked as the authors' script asks it. "
        "The script names a preview of Gemini 2.5 Pro, and the published tables are under gemini-2.5-pro.",
        _paper_gemini,
        protocols=_protocols_of(script.GEMINI),
        explains=True,
    ),
    "paper-qwen": JudgeKind(
        "Qwen2.5-VL-72B, the open judge of GEdit-Bench and UnicBench, asked as the authors' script asks it.",
        _paper_qwen,
        protocols=_protocols_of(script.QWEN),
        explains=True,
    ),
}
