"""What a server's error means: a fault of the set-up, of one request, or of the moment."""

import re
from collections.abc import Iterable

import openai

from editrank.judges.base import JudgeUnavailableError

REFUSED = "The judge refused this output."
_LONGEST_QUOTE = 300


class NoAnswerError(Exception):
    """This one request has failed. The message is for a public page."""

    def __init__(self, reason: str, *, final: bool = False) -> None:
        super().__init__(reason)
        #: Whether another try would fail in the same way.
        self.final = final


class RejectedError(NoAnswerError):
    """The server will not take the request. The cause may lie in the case or in the set-up."""

    def __init__(self, status: int, words: str) -> None:
        super().__init__(f"The judge's server answered {status}: {words}", final=True)
        self.status = status
        self.words = words


def error_message(error: openai.APIStatusError, secrets: Iterable[str]) -> str:
    """Quote the server's message, with its `param` and `code`, in a form that may be shown in public."""
    body = error.body
    if isinstance(body, list) and body:  # Gemini wraps its error in a list
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error", body)

    if isinstance(body, dict):
        words = str(body.get("message") or body.get("detail") or "")
        details = [f"{key} {body[key]}" for key in ("param", "code") if isinstance(body.get(key), str)]
    else:
        words = re.sub(r"<[^<>]*>", " ", str(body or ""))  # a proxy may answer with an HTML page
        details = []

    secrets = [secret for secret in secrets if secret]
    quote = f'"{_presentable(words, secrets)}"' if words.strip() else "no reason"
    if not details:
        return quote
    return f"{quote} ({_presentable(', '.join(details), secrets)})"


def _presentable(text: str, secrets: Iterable[str]) -> str:
    """Make the text one short, printable line. Servers quote keys, so those and the other secrets are hidden."""
    for secret in secrets:
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[hidden]", text)
    text = re.sub(r"\b(sk|org)-[\w*.-]+", "[hidden]", text)

    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return " ".join(printable.split())[:_LONGEST_QUOTE]


def fault_of(status: int, words: str, prefix: str) -> Exception:
    """Return the error for an HTTP status and the server's `words`. `prefix` starts the endpoint's variables.

    A JudgeUnavailableError stops the judge. A NoAnswerError fails only this request.
    """
    if status in (401, 404):
        return setup_error(status, words, prefix)
    if status == 402 or "insufficient_quota" in words:
        return JudgeUnavailableError("The account at the judge's server has no credit left.")

    readout_field = re.search("response_format|(json|response)_schema|logprobs", words)
    if status in (400, 422) and readout_field:
        return unsupported_readout(f"does not take {readout_field[0]}", prefix)

    if status == 400 and re.search("content_(filter|policy)", words):
        return NoAnswerError(REFUSED, final=True)
    if status in (400, 403, 405, 413, 415, 422):
        return RejectedError(status, words)
    return NoAnswerError(f"The judge's server answered {status}.")


def setup_error(status: int, words: str, prefix: str) -> JudgeUnavailableError:
    """Return the error for a fault of the set-up, with advice on which variables to check."""
    if status in (401, 403, 404, 405) or re.search("api.key", words, re.IGNORECASE):  # Gemini sends 400 for a bad key
        advice = f"Check {prefix}KEY, {prefix}URL and {prefix}MODEL."
    else:
        advice = f"It rejects a harmless test request too, so check its own settings and the variables {prefix}*."
    return JudgeUnavailableError(f"The server answered {status}: {words}. {advice}")


def unsupported_readout(what: str, prefix: str) -> JudgeUnavailableError:
    """Return the error for a server that lacks what the readout needs. `what` goes on from "The server"."""
    return JudgeUnavailableError(f"The server {what}. Set {prefix}READOUT to generate.")
