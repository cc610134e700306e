"""Any server with OpenAI's chat API as a judge.

`EDITRANK_ENDPOINT_MODEL` makes the judge `endpoint`, and `EDITRANK_ENDPOINT_X_MODEL` makes `endpoint-x`.
"""

import math
import re
from functools import partial

from judging.backends.base import JudgeKind, JudgeUnavailableError, Options
from judging.backends.endpoint.spec import EndpointSpec
from judging.backends.vlm import configured_authors_prompt
from judging.backends.vlm.rubric_prompt import JsonPrompt
from judging.backends.vlm.sizing import Blocks

OPENAI = "https://api.openai.com/v1"


def endpoints(options: Options) -> dict[str, JudgeKind]:
    found = {}
    for variable, model in options.values.items():
        if match := re.fullmatch(r"(EDITRANK_ENDPOINT_(?:([A-Z0-9]{1,40})_)?)MODEL", variable):
            authors = options.values.get(f"{match[1]}PROMPT") == "unieditbench"
            prompt = "UniEditBench's prompt" if authors else "EditRank's own rubric"
            about = f"{model}, served from elsewhere, with {prompt}."
            protocols = frozenset({"unieditbench-image"}) if authors else None
            name = "-".join(filter(None, ("endpoint", match[2]))).lower()
            found[name] = JudgeKind(about, partial(_spec, match[1]), protocols=protocols, explains=True)
    return found


def _spec(prefix: str, options: Options) -> EndpointSpec:
    def amount(name: str) -> float | None:
        text = options.values.get(prefix + name)
        if text is not None and not (re.fullmatch(r"\d+(\.\d*)?", text) and math.isfinite(float(text))):
            raise JudgeUnavailableError(f"{prefix}{name} must be a number such as 2.50, not '{text}'.")
        return None if text is None else float(text)

    authors = options.choice(f"{prefix}PROMPT", "rubric", "unieditbench") == "unieditbench"
    readout = options.choice(
        f"{prefix}READOUT", *(("generate", "mean") if authors else ("structured", "generate", "mean"))
    )
    spec = EndpointSpec(
        prefix=prefix,
        url=options.values.get(f"{prefix}URL", OPENAI),
        key=options.values.get(f"{prefix}KEY", "").strip(),
        model=options.values[f"{prefix}MODEL"],
        revision=options.values.get(f"{prefix}REVISION", ""),
        prompt=configured_authors_prompt(options, readout) if authors else JsonPrompt(readout),
        sizing=Blocks(32, 4, options.number(f"{prefix}MAX_BLOCKS") or (16384 if authors else 1024)),
        concurrency=options.number(f"{prefix}CONCURRENCY") or 8,
        timeout=amount("TIMEOUT") or 120,
        prices=(amount("PRICE_IN") or 0, amount("PRICE_OUT") or 0),
        cap_dollars=amount("CAP_DOLLARS"),
        cap_tokens=options.number(f"{prefix}CAP_TOKENS"),
    )
    if spec.cap_dollars is not None and not all(spec.prices):
        raise JudgeUnavailableError(f"{prefix}CAP_DOLLARS needs {prefix}PRICE_IN and {prefix}PRICE_OUT.")
    if not spec.url.startswith(("http://", "https://")) or not (spec.key.isascii() and spec.key.isprintable()):
        raise JudgeUnavailableError(
            f"{prefix}URL must start with https:// or http://, and {prefix}KEY must be plain text."
        )
    return spec


CONFIGURED = {"endpoint": endpoints}
