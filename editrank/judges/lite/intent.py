"""Reads from an English instruction what it wants gone from a picture, and what it wants to appear."""

import re
from dataclasses import dataclass

KINDS = ("remove", "add", "replace", "move", "other")

#: A preposition that starts to say where a thing is.
_PLACE = (
    r"(?:to|on|onto|in|into|inside|at|near|next|beside|behind|under|over|above|below|around|between|from|off|by|"
    r"towards?|against|along)"
)
#: Words that say nothing of the edit, such as "please" and "in the picture".
_FILLER = re.compile(
    r"^(?:please |can you |could you )+|,? please$| (?:from|in|of|to|for|shown in) (?:the|this) "
    r"(?:entire |whole )?(?:image|picture|photo|scene)\b(?! (?:to|into|with) )"
)
#: Each captures a thing without its place: "a cat" of "a cat on the sofa".
_GONE = rf"(?P<gone>.+?)(?: {_PLACE} .*)?"
_NEW = rf"(?P<new>.+?)(?: {_PLACE} .*)?"
_REMOVE = r"(?:remove|delete|erase|eliminate|get rid of|take (?:out|away|off)|clear away)"
_ADD = r"(?:add|put|place|insert|include|draw|(?:let|have) there be|there should be)(?: in)?"
_CHANGE = r"(?:change|turn|convert|transform|switch|alter)"
#: Each kind of edit with a form of sentence. The first that fits is taken.
_PATTERNS = [
    (kind, re.compile(pattern))
    for kind, pattern in (
        ("replace", rf"{_REMOVE} {_GONE},? and (?:{_ADD}|replace (?:it|them) with) {_NEW}"),
        ("replace", rf"(?:replace|swap|substitute|switch|exchange)(?: out)? {_GONE} (?:with|by|for) {_NEW}"),
        ("replace", rf"{_CHANGE} .*?\bfrom (?P<gone>.+?) (?:to|into) (?P<new>.+)"),
        ("replace", rf"{_CHANGE} (?!on |off ){_GONE} (?:to|into|for) (?:be |show )?(?P<new>.+)"),
        ("replace", rf"(?:{_ADD} |it should be |make it )?(?P<new>.+?) instead of {_GONE}"),
        ("remove", rf"{_REMOVE} {_GONE}"),
        ("add", rf"{_ADD} {_NEW}"),
        ("move", rf"(?:move|shift|relocate|reposition)(?: up| down)? {_NEW}"),
    )
]
#: Words around a wanted result, such as "make it" in "make it snow".
_LEAD = re.compile(r"^(?:let's |let |make it |make |have |what if |it should be |give )|\b(?:should|be) ")
_COLOUR = re.compile(r"(?:\w+ )?(?:red|orange|yellow|green|blue|purple|pink|brown|black|white|gr[ae]y|gold|silver)")


@dataclass(frozen=True)
class Intent:
    """What an instruction asks for. A phrase that it does not name is empty."""

    #: One of KINDS.
    kind: str
    #: The thing that should disappear.
    gone: str
    #: The thing that should appear, or that should move.
    new: str


def read_intent(instruction: str) -> Intent:
    """Read the first sentence. One that fits no pattern, in any language, is taken whole as the wanted result."""
    sentence = _first_sentence(instruction)

    for kind, pattern in _PATTERNS:
        match = pattern.fullmatch(sentence)
        if not match:
            continue

        gone = _without_determiner(match.groupdict().get("gone", ""))
        new = _without_determiner(match.groupdict().get("new", ""))
        if gone and _COLOUR.fullmatch(new):  # "change the red ball to blue" wants a blue ball
            new = f"{new} {gone.split()[-1]}"
        return Intent(kind, gone, new)

    wanted_result = _without_determiner(_LEAD.sub("", sentence))
    return Intent("other", "", wanted_result or sentence)


def _first_sentence(instruction: str) -> str:
    """Return it in lower case and without filler. A step that would leave nothing is skipped."""
    text = " ".join(instruction.lower().split())[:300]
    sentence = re.split(r"[.:;!?](?:\s|$)", text)[0] or instruction[:300]
    return _FILLER.sub("", sentence).strip() or sentence


def _without_determiner(phrase: str) -> str:
    return re.sub(r"^(?:all (?:of )?)?(?:the|that|this|those|these|every|his|her|their) ", "", phrase.strip())
