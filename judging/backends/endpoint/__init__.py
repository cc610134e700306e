"""Any server with OpenAI's chat API as a judge.

`EDITRANK_ENDPOINT_MODEL` makes the judge `endpoint`, and `EDITRANK_ENDPOINT_X_MODEL` makes `endpoint-x`. The judges
`paper` and `paper-qwen` are endpoints too, which ask for each paper's own model in its own way.
"""

import math
import re
from functools import partial

from judging.backends.base import JudgeKind, JudgeUnavailableError, Options
from judging.backends.endpoint.method import SCRIPTS, ScriptPrompt
from judging.backends.endpoint.spec import EndpointSpec
from judging.backends.vlm import configured_authors_prompt
from judging.prompts import script
from judging.prompts.rubric import JsonPrompt
from judging.prompts.sizing import Blocks
from judging.prompts.unieditbench import PINS, AuthorsPrompt

OPENAI = "https://api.openai.com/v1"
_PROMPTS = ("rubric", "unieditbench", "authors", "authors-qwen")


def endpoints(options: Options) -> dict[str, JudgeKind]:
    found = {}
    for variable in options.values:
        if match := re.fullmatch(r"(EDITRANK_ENDPOINT_(?:([A-Z0-9]{1,40})_)?)MODEL", variable):
            name = "-".join(filter(None, ("endpoint", match[2]))).lower()
            found[name] = _kind(match[1], options)
    return found


def _kind(prefix: str, options: Options) -> JudgeKind:
    model = options.values[f"{prefix}MODEL"]
    prompt = options.values.get(f"{prefix}PROMPT", "rubric")
    if variant := _script_variant(prompt, model):
        whose = "the prompts of each benchmark's authors"
        protocols = _protocols_of(variant) | {"unieditbench-image"}
    elif prompt == "unieditbench":
        whose = "UniEditBench's prompt"
        protocols = frozenset({"unieditbench-image"})
    else:
        whose = "EditRank's own rubric"
        protocols = None
    about = f"{model}, served from elsewhere, with {whose}."
    return JudgeKind(about, partial(_endpoint, prefix), protocols=protocols, explains=True)


def _script_variant(prompt: str, model: str) -> str:
    """The scripts call Qwen2.5-VL in another way than OpenAI's models. Empty where no script is copied."""
    if prompt == "authors-qwen":
        return script.QWEN
    if prompt == "authors":
        return script.QWEN if re.search(r"qwen2[._-]?5[_-]?vl", model, re.IGNORECASE) else script.OPENAI
    return ""


def _protocols_of(variant: str) -> frozenset[str]:
    return frozenset(key for key, one in SCRIPTS.items() if variant in one.judges)


def _endpoint(prefix: str, options: Options) -> EndpointSpec:
    chosen = options.choice(f"{prefix}PROMPT", *_PROMPTS)
    prompt: AuthorsPrompt | JsonPrompt | ScriptPrompt
    if variant := _script_variant(chosen, options.values[f"{prefix}MODEL"]):
        options.choice(f"{prefix}READOUT", "generate")
        prompt = _script_prompt(variant, options)
    elif chosen == "unieditbench":
        prompt = configured_authors_prompt(options, options.choice(f"{prefix}READOUT", "generate", "mean"))
    else:
        prompt = JsonPrompt(options.choice(f"{prefix}READOUT", "structured", "generate", "mean"))
    url = options.values.get(f"{prefix}URL", OPENAI)
    return _spec(prefix, options, prompt, url, options.values.get(f"{prefix}KEY", ""))


def _paper(options: Options) -> EndpointSpec:
    url, key = _paper_server(options)
    return _spec("EDITRANK_PAPER_", options, _script_prompt(script.OPENAI, options), url, key)


def _paper_server(options: Options) -> tuple[str, str]:
    """An address and its key are taken as a pair, so that a key never goes to a server that it was not meant for."""
    pairs = [("EDITRANK_PAPER_URL", "EDITRANK_PAPER_KEY"), ("OPENAI_BASE_URL", "OPENAI_API_KEY")]
    if "EDITRANK_ENDPOINT_MODEL" not in options.values:  # otherwise the pair belongs to the judge `endpoint`
        pairs.insert(1, ("EDITRANK_ENDPOINT_URL", "EDITRANK_ENDPOINT_KEY"))
    for url, key in pairs:
        if url in options.values or key in options.values:
            return options.values.get(url, OPENAI), options.values.get(key, "")
    return OPENAI, ""


def _paper_qwen(options: Options) -> EndpointSpec:
    prefix = "EDITRANK_PAPER_QWEN_"
    url = options.values.get(f"{prefix}URL", "http://127.0.0.1:8001/v1")
    return _spec(prefix, options, _script_prompt(script.QWEN, options), url, options.values.get(f"{prefix}KEY", ""))


def _script_prompt(variant: str, options: Options) -> ScriptPrompt:
    local_copies = {key: path for key, one in SCRIPTS.items() if (path := options.path(one.file.variable))}
    unieditbench = configured_authors_prompt(options, "generate")
    return ScriptPrompt(variant, local_copies, unieditbench.cache, unieditbench)


def _spec(
    prefix: str, options: Options, prompt: AuthorsPrompt | JsonPrompt | ScriptPrompt, url: str, key: str
) -> EndpointSpec:
    usual_blocks = 1024 if isinstance(prompt, JsonPrompt) else 16384
    spec = EndpointSpec(
        prefix=prefix,
        url=url,
        key=key.strip(),
        model=options.values.get(f"{prefix}MODEL", ""),
        revision=options.values.get(f"{prefix}REVISION", ""),
        prompt=prompt,
        sizing=Blocks(32, 4, options.number(f"{prefix}MAX_BLOCKS") or usual_blocks),
        concurrency=options.number(f"{prefix}CONCURRENCY") or 8,
        timeout=_amount(options, f"{prefix}TIMEOUT") or 120,
        prices=(_amount(options, f"{prefix}PRICE_IN") or 0, _amount(options, f"{prefix}PRICE_OUT") or 0),
        cap_dollars=_amount(options, f"{prefix}CAP_DOLLARS"),
        cap_tokens=options.number(f"{prefix}CAP_TOKENS"),
        max_tokens=options.number(f"{prefix}MAX_TOKENS"),
        reasoning_effort=options.values.get(f"{prefix}REASONING_EFFORT", ""),
        accept_address=options.choice(f"{prefix}ACCEPT_ADDRESS", "false", "true") == "true",
    )
    has_list_prices = prefix == "EDITRANK_PAPER_" and not spec.model and not any(spec.prices)
    if spec.cap_dollars is not None and not all(spec.prices) and not has_list_prices:
        raise JudgeUnavailableError(f"{prefix}CAP_DOLLARS needs {prefix}PRICE_IN and {prefix}PRICE_OUT.")
    if not spec.url.startswith(("http://", "https://")) or not (spec.key.isascii() and spec.key.isprintable()):
        raise JudgeUnavailableError(
            f"{prefix}URL must start with https:// or http://, and {prefix}KEY must be plain text."
        )
    return spec


def _amount(options: Options, name: str) -> float | None:
    text = options.values.get(name)
    if text is None:
        return None
    if not re.fullmatch(r"\d+(\.\d*)?", text) or not math.isfinite(float(text)):
        raise JudgeUnavailableError(f"{name} must be a number such as 2.50, not '{text}'.")
    return float(text)


CONFIGURED = {"endpoint": endpoints}
JUDGES = {
    "paper": JudgeKind(
        "The judge of each benchmark's paper, asked as the authors' script asks it: GPT-4.1 for GEdit-Bench and "
        "UnicBench, and GPT-4o for InEdit-Bench.",
        _paper,
        protocols=_protocols_of(script.OPENAI),
        explains=True,
        stands_for=dict.fromkeys(PINS, "unieditbench-4b"),
    ),
    "paper-qwen": JudgeKind(
        "Qwen2.5-VL-72B, the open judge of GEdit-Bench and UnicBench, asked as the authors' script asks it.",
        _paper_qwen,
        protocols=_protocols_of(script.QWEN),
        explains=True,
    ),
}
