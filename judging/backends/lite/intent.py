"""What an English instruction wants gone from a picture, and what it wants to appear."""

import re
from dataclasses import dataclass

KINDS = ("remove", "add", "replace", "move", "other")

_PLACE = (
    r"(?:to|on|onto|in|into|inside|at|near|next|beside|behind|under|over|above|below|around|between|from|off|by|"
    r"towards?|against|along)"
)
_FILLER = re.compile(
    r"^(?:please |can you |could you )+|,? please$| (?:from|in|of|to|for|shown in) (?:the|this) "
    r"(?:entire |whole )?(?:image|picture|photo|scene)\b(?! (?:to|into|with) )"
)
_THING = rf"(?P<{{}}>.+?)(?: {_PLACE} .*)?"
_GONE, _NEW = _THING.format("gone"), _THING.format("new")
_REMOVE = r"(?:remove|delete|erase|eliminate|get rid of|take (?:out|away|off)|clear away)"
_ADD = r"(?:add|put|place|insert|include|draw|(?:let|have) there be|there should be)(?: in)?"
_CHANGE = r"(?:change|turn|convert|transform|switch|alter)"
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
_LEAD = re.compile(r"^(?:let's |let |make it |make |have |what if |it should be |give )|\b(?:should|be) ")
_COLOUR = re.compile(r"(?:\w+ )?(?:red|orange|yellow|green|blue|purple|pink|brown|black|white|gr[ae]y|gold|silver)")


@dataclass(frozen=True)
class Intent:
    kind: str
    gone: str
    new: str


def read_intent(instruction: str) -> Intent:
    """Reads the first sentence. What fits no pattern, in any language, is taken whole as the wanted result."""
    sentence = re.split(r"[.:;!?](?:\s|$)", " ".join(instruction.lower().split())[:300])[0] or instruction[:300]
    sentence = _FILLER.sub("", sentence).strip() or sentence
    for kind, pattern in _PATTERNS:
        if match := pattern.fullmatch(sentence):
            gone, new = (_bare(match.groupdict().get(part, "")) for part in ("gone", "new"))
            if gone and _COLOUR.fullmatch(new):  # "change the red ball to blue" wants a blue ball
                new = f"{new} {gone.split()[-1]}"
            return Intent(kind, gone, new)
    return Intent("other", "", _bare(_LEAD.sub("", sentence)) or sentence)


def _bare(phrase: str) -> str:
    return re.sub(r"^(?:all (?:of )?)?(?:the|that|this|those|these|every|his|her|their) ", "", phrase.strip())
