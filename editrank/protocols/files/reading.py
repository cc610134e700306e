"""Making a `Protocol` from its file. Every refusal names the line of the mistake."""

import re
import string
from dataclasses import replace

from anyascii import anyascii

from editrank.protocols import all_protocols
from editrank.protocols.base import Arithmetic, Protocol, Question, Scale
from editrank.protocols.definitions import scoring_digest
from editrank.protocols.files import PROTOCOL_FILE
from editrank.protocols.files.questions import Columns, check_key, questions_of, usual_label
from editrank.protocols.files.schema import Document, ProtocolFile, TotalSection, checked, parse

#: A local judge reads a score from one or two tokens, which covers the steps up to this one.
HIGHEST_SCORE = 10


def read_protocol(text: str, name: str = PROTOCOL_FILE) -> Protocol:
    """Read the text of a protocol's file. `name` is what messages call the file."""
    document = parse(text, name)
    file = checked(document)
    columns = Columns(document, file)
    questions = questions_of(document, file, columns)

    protocol = Protocol(
        key=file.key or key_for(file.name),
        name=file.name,
        scale=_scale(document, file),
        questions=questions,
        arithmetic=_arithmetic(document, file),
        following=_following(document, file),
        medium=file.medium,
        subsets=tuple(columns.field(("subsets",), key, "flag") for key in file.subsets),
        routes=tuple((slot, columns.field(("routes", slot), key)) for slot, key in file.routes.items()),
        authors_layout=file.authors_layout,
        caveat=file.caveat,
        own_judge=file.own_judge,
    )
    columns.check_all_used()
    _check_routes(document, file, questions)
    _check_layout(document, file.authors_layout)
    return _with_free_key(document, file, protocol)


def key_for(name: str) -> str:
    """Make a protocol's key from its name, such as "product-photos"."""
    return re.sub(r"[^a-z0-9]+", "-", anyascii(name).lower())[:45].strip("-") or "own"


def _with_free_key(document: Document, file: ProtocolFile, protocol: Protocol) -> Protocol:
    """Trained judges and the papers' tables know a protocol by its key. So other rules must not take that key."""
    check_key(document, ("key",), protocol.key)
    registered = all_protocols().get(protocol.key)
    if registered is None or scoring_digest(registered) == scoring_digest(protocol):
        return protocol

    if file.key:
        message = f"the key '{file.key}' is that of {registered.name}, whose rules differ. Leave it out, or change it."
        raise document.refusal(("key",), message)
    return replace(protocol, key=f"own-{protocol.key}")


def _scale(document: Document, file: ProtocolFile) -> Scale:
    scale = Scale(file.scale.low, file.scale.high)
    if scale.low >= scale.high:
        raise document.refusal(("scale",), f"the scale must rise, and {scale} does not.")

    needs_rubric_judge = not file.own_judge and not all(dimension.metric for dimension in file.dimensions)
    if scale.high > HIGHEST_SCORE and needs_rubric_judge:
        advice = "For totals from 0 to 100, add `total: {percent: true}`."
        raise document.refusal(("scale",), f"a judge's scale ends at {HIGHEST_SCORE} at most. {advice}")
    return scale


def _following(document: Document, file: ProtocolFile) -> tuple[str, ...]:
    """Without `following`, the first dimension says whether the instruction was followed."""
    keys = [dimension.key for dimension in file.dimensions]
    for key in file.following:
        if key not in keys:
            message = f"'following' names '{key}', which is none of the dimensions: {', '.join(keys)}."
            raise document.refusal(("following",), message)
    return tuple(file.following or keys[:1])


def _arithmetic(document: Document, file: ProtocolFile) -> Arithmetic:
    total = file.total
    if total.accuracy_among and total.accuracy_among not in [dimension.key for dimension in file.dimensions]:
        raise document.refusal(("total", "accuracy_among"), f"there is no dimension '{total.accuracy_among}'.")
    if not any(dimension.weight for dimension in file.dimensions):
        raise document.refusal(("dimensions", 0, "weight"), "at least one dimension needs a weight above 0.")

    weights = {dimension.key: dimension.weight for dimension in file.dimensions if dimension.weight != 1}
    if weights and total.mean == "logistic":
        raise document.refusal(("total", "mean"), "the logistic mean takes no weights.")

    labels = {dimension.key: dimension.label or usual_label(dimension.key) for dimension in file.dimensions}
    return Arithmetic(
        words=total.words or usual_words(total, {labels[key]: weight for key, weight in weights.items()}),
        geometric=total.mean == "geometric",
        macro=total.over == "categories",
        percent=total.percent,
        accuracy_among=total.accuracy_among,
        authors_drop_missing=total.authors_drop_missing,
        logistic=total.mean == "logistic",
        weights=tuple(weights.items()),
    )


def usual_words(total: TotalSection, weights_by_label: dict[str, float]) -> str:
    """Explain to visitors how the scores add up."""
    sentences = [f"A dimension's score is its mean over the {total.over} that it applies to."]
    if total.mean == "arithmetic":
        sentences.append("The overall score is the mean of the dimensions' scores.")
    else:
        sentences.append(f"A case's overall score is the {total.mean} mean of its dimensions.")

    if weights_by_label:
        listed = ", ".join(f"{label} {weight:g}" for label, weight in weights_by_label.items())
        sentences.append(f"Each dimension has the weight 1, except: {listed}.")
    if total.percent:
        sentences.append("Totals are stretched to run from 0 to 100.")
    return " ".join(sentences)


def _check_routes(document: Document, file: ProtocolFile, questions: tuple[Question, ...]) -> None:
    has_pair_question = any(question.of_pair for question in questions)
    if (file.routes or has_pair_question) and (len(file.routes) != 2 or not has_pair_question):
        place = ("routes",) if file.routes else ("dimensions",)
        raise document.refusal(place, "cases with two outputs need two 'routes', and a dimension with `pair: true`.")

    for slot in file.routes:
        if not re.fullmatch(r"_[A-Za-z0-9]{1,19}", slot):
            raise document.refusal(("routes", slot), f"'{slot}' must be an ending for a file's name, such as _A.")


def _check_layout(document: Document, layout: str) -> None:
    """The layout is filled in with `str.format`, so it may hold only the three plain slots."""
    try:
        slots = [parts[1:] for parts in string.Formatter().parse(layout) if parts[1] is not None]
    except ValueError:
        slots = [("", "", None)]

    if not set(slots) <= {(name, "", None) for name in ("folder", "language", "stem")}:
        raise document.refusal(("authors_layout",), "only {folder}, {language} and {stem} can stand in braces.")
