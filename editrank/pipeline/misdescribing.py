"""Making a subtly wrong instruction from a right one, by changing its action or one attribute. It reads English."""

import random
import re

#: Any word of a group can stand in another's place, and then means something else.
_ATTRIBUTES = (
    ("red", "blue", "green", "yellow", "black", "white", "purple", "pink", "brown"),
    ("wooden", "metal", "glass", "stone", "plastic", "leather"),
    ("two", "three", "four", "five"),
    ("left", "right"),
    ("top", "bottom"),
    ("above", "below"),
    ("big", "small"),
    ("bigger", "smaller"),
    ("larger", "tinier"),
    ("long", "short"),
    ("brighter", "darker"),
    ("day", "night"),
    ("summer", "winter"),
    ("sunny", "rainy"),
    ("empty", "full"),
    ("smile", "frown"),
    ("smiling", "frowning"),
    ("sitting", "standing"),
    ("open", "close"),
    ("enlarge", "shrink"),
    ("increase", "decrease"),
)
#: Each pattern with what reverses its action.
_ACTIONS = (
    (r"\b(?:add|put|place|insert) (?:an?|some) ", "remove the "),
    (r"\b(?:remove|erase|delete|get rid of) the ", "add a "),
    (r"\b(replace|change|turn|swap) the (.+?) (with|into|to|for) (an?) (.+?)(\.?)$", r"\1 the \5 \3 \4 \2\6"),
    (r"\bturn on\b", "turn off"),
    (r"\bturn off\b", "turn on"),
    (r"\bzoom in\b", "zoom out"),
    (r"\bzoom out\b", "zoom in"),
)


def misdescribe(instruction: str, rng: random.Random) -> str | None:
    """Return None if the instruction has no word that is known here."""
    candidates = [
        re.sub(pattern, reversal, instruction, count=1, flags=re.IGNORECASE) for pattern, reversal in _ACTIONS
    ]
    for group in _ATTRIBUTES:
        for word in group:
            other = rng.choice([one for one in group if one != word])
            candidates.append(re.sub(rf"\b{word}\b", other, instruction, count=1, flags=re.IGNORECASE))

    wrong = [text for text in candidates if text.casefold() != instruction.casefold()]
    if not wrong:
        return None

    # Its first letter must not give it away.
    text = rng.choice(wrong)
    return text[0].upper() + text[1:] if instruction[0].isupper() else text
