"""Reads an instruction that asks for edits which a program could do exactly, such as a mirror or a darker picture.

The reading is cautious. A clause counts only if all of its words are known, since any other word may name a thing in
the picture: "flip the pancake" is no mirror. Only writing and zooming may name such a thing, as their place.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

from editrank.judges.lite.instructions import KEEPING, MOST_CHARACTERS, MOST_STEPS, exact_words_in_english, is_chinese


class Turn(NamedTuple):
    """A mirror from left to right or none, followed by a rotation."""

    mirrored: bool
    #: Anticlockwise.
    degrees: float


@dataclass(frozen=True)
class ExactEdit:
    """One step of an instruction. What it leaves open is empty, or None."""

    #: One of EXACT_KINDS.
    kind: str
    #: -1 for a slight change, and 1 for a strong one.
    strength: int = 0
    #: For a turn, each one that would be right.
    turns: tuple[Turn, ...] = ()
    #: One of COLOURS.
    colour: str = ""
    #: -1 is the left or the top, 0 is the middle, and 1 is the right or the bottom.
    across: int | None = None
    down: int | None = None
    #: What is to be written.
    words: str = ""


COLOURS = {
    "red": (220, 30, 30),
    "orange": (250, 140, 20),
    "yellow": (250, 225, 30),
    "gold": (220, 175, 50),
    "green": (40, 170, 50),
    "teal": (0, 140, 140),
    "cyan": (0, 220, 230),
    "blue": (30, 70, 230),
    "purple": (135, 40, 180),
    "magenta": (230, 20, 210),
    "pink": (255, 140, 190),
    "brown": (130, 80, 40),
    "sepia": (150, 112, 74),
    "black": (0, 0, 0),
    "grey": (128, 128, 128),
    "white": (255, 255, 255),
}
#: The colours that a picture can be tinted with.
HUES = tuple(name for name, values in COLOURS.items() if len(set(values)) > 1)

_PICTURE = r"(?:picture|image|photo|photograph|pic|shot|scene|video|clip)"
_COLOUR = "|".join(COLOURS)
_TINT = r"(?:tint(?:ed)?|tinge|cast|hue|tone[ds]?|filter|wash|overlay|shades|monochrome)"
#: Each kind of edit, with the words that ask for it. The first that fits is taken.
_WORDS_OF_KINDS = {
    "turn": r"mirror(?:ed|ing)?|flip(?:ped)?|reflect(?:ed|ion)?|rotat(?:e|ed|ion)|spin|tilt|upside down|on its head"
    r"|(?:anti)?clockwise|degrees|(?:quarter|half)(?: of)?(?: a)? turn|turn (?:\w+ )*(?:left|right|sideways|side)"
    r"|(?:reverse|swap|invert) (?:\w+ )*(?:left|right|horizontally|vertically)",
    "zoom out": r"zoom(?:ed|ing)?(?: \w+){0,3} out",
    "zoom in": r"zoom(?:ed|ing)?|crop(?:ped)?|magnify|close up|(?:enlarge|blow up) the (?:centre|middle)",
    "vignette": r"vignett(?:e|ing)|(?:darken|dim|shade) (?:\w+ )*(?:corners|edges)|(?:corners|edges) (?:\w+ )?darker",
    "border": r"borders?|(?:a|an) (?:\w+ )*(?:frame|margin|outline)|^frame",
    "invert": r"invert(?:ed)?|inversion|negative|negate|reverse (?:\w+ )*colours?|opposites?",
    "tint": rf"(?:{'|'.join(HUES)}) (?:\w+ )?{_TINT}|{_TINT} (?:\w+ )*(?:{'|'.join(HUES)})|sepia",
    "grey": r"greyscale|monochrom(?:e|atic)|shades of grey|colourless|(?:to|into|it|picture) grey$|grey tones"
    r"|(?:remove|drain|strip|take|drop|discard|get rid)(?: \w+){0,3} (?:colours?|saturation)"
    r"|(?:fully|completely|entirely|totally) desaturated?|desaturate (?:\w+ )*(?:fully|completely|entirely|totally)",
    "pixelate": r"pixell?at(?:e|ed|ion)|pixeli[sz]e|(?:a|with) mosaic (?:effect|filter)",
    "grain": r"(?:add|apply|give|with) (?:\w+ )*(?:grain|noise)|grainy|noisy",
    "less colour": r"desaturated?|muted?|(?:fade|dull|wash out|tone down) (?:\w+ )*colours?|faded|duller|washed out",
    "more colour": r"saturated?|saturation|vivid(?:ness)?|vibran(?:t|ce|cy)|colourful|colours? (?:pop|intensity)"
    r"|(?:boost|intensify|enrich|strengthen) (?:\w+ )*colours?|colours? (?:\w+ )*(?:richer|bolder|stronger|intense)",
    "less contrast": r"(?:flatten|soften) (?:\w+ )*(?:contrast|tones)",
    "more contrast": r"contrasty?",
    "darker": r"dark(?:en|ened|er)?|dim(?:mer|med)?|underexposed?",
    "brighter": r"bright(?:en|ened|er|ness)?|lighten|lighter|exposure|overexposed?",
    "cooler": r"cool(?:er)?|cold(?:er)?",
    "warmer": r"warm(?:er|th)?",
    "blur": r"blur(?:ry|red|rier)?|defocus|out of focus|soft focus|soften",
    "sharpen": r"sharp(?:en|ened|ening|er|ness)?|crisp(?:er)?",
}
EXACT_KINDS = (*_WORDS_OF_KINDS, "write")
_PATTERNS = {kind: re.compile(rf"\b(?:{words})\b") for kind, words in _WORDS_OF_KINDS.items()}

_PAIRS = [
    ("brighter", "darker"),
    ("more contrast", "less contrast"),
    ("more colour", "less colour"),
    ("warmer", "cooler"),
    ("sharpen", "blur"),
    ("zoom in", "zoom out"),
]
LOWERING_KINDS = tuple(second for _, second in _PAIRS)
OPPOSITES = dict(_PAIRS) | {second: first for first, second in _PAIRS}

#: A quantity that is named needs a word that says which way it should go.
_QUANTITY = re.compile(r"\b(?:brightness|exposure|contrast|saturation|vibranc[ey]|vividness|intensity|sharpness)\b")
_MORE = r"more|increase[d]?|raise|boost|up|higher|high|enhance|add|stronger|heighten|improve|lift|double|extra|greater"
_LESS = r"less|decrease[d]?|reduce[d]?|lower(?:ed)?|low|lessen|weaken|weaker|halve|cut|drop"
_SLIGHT = r"slight(?:ly)?|bit|little|subtl[ey]|gentl[ey]|touch|somewhat|mild(?:ly)?|faint(?:ly)?|lightly|tad"
_STRONG = (
    r"much|very|lot|far|strong(?:ly)?|heav(?:y|ily)|greatly|deep(?:ly)?"
    r"|(?:significant|dramatic|drastic|considerab|substantial|extreme)\w*"
)
_PLACES = r"left|right|top|bottom|upper|lower|centre|middle|corners?|edges?|sides?|half|third|quarter|part|area|region"
#: Words that name nothing in the picture.
_PLAIN_WORDS = """
picture a an the this that it its itself my me i we you everything all every each whole entire entirely overall
global globally full fully complete completely total totally uniformly evenly exactly just only simply please kindly
can could would should must need needs want like let lets be is are become becomes get have has make made turn turned
convert change transform switch render apply give put set adjust bring crank pump bump dial push do perform use create
produce generate show display return edit redo draw place surround enclose wrap appear appears look looks looking feel
seem to into in on of for from by with as at so out over around round about along across through throughout now also
too way times x percent stop stops notch some any than noticeably visibly clearly really quite moderately nice pure
plain solid simple classic old vintage retro fashioned antique film photographic digital gaussian soft thin thick wide
narrow pixel pixels px effect filter style version copy mode one level levels amount value values colour colours
coloured tone tones toned toning palette light lighting temperature balance lens camera view frame canvas detail details
""".split()  # noqa: SIM905
_KNOWN = re.compile("|".join([*_PLAIN_WORDS, r"[\d.]+(?:x|px)?", _MORE, _LESS, _SLIGHT, _STRONG, "down"]))
#: Further words that only some kinds may have. "Darken the left half" is not about the whole picture.
_KNOWN_TO_KINDS = {
    "turn": rf"{_PLACES}|horizontal(?:ly)?|vertical(?:ly)?|axis|y|direction|angle|sideways"
    r"|turns|three|quarters|swapped|reversed",
    "zoom in": rf"{_PLACES}|central|closer|tight(?:ly|er)?|factor|square|portion|section|quadrant",
    "vignette": r"corners|edges|borders|dark|darker|darken|darkened|darkening|black",
    "border": rf"{_COLOUR}|edges?|sides|four|outer|outside|dark",
    "tint": rf"{_COLOUR}|{_TINT}|warm|cool",
    "grey": r"grey|away|information",
    "write": rf"{_PLACES}|{_COLOUR}|letters|capitals|font|text|big|large|small|bold|near",
}

#: Each pattern is replaced, so that the rest of the module meets one spelling.
_SPELLINGS = {
    r"[-%'\u2019]": " ",
    r"°|\bdeg(?:ree)?\b": " degrees",
    r"\bcolor": "colour",
    r"\bcenter\b": "centre",
    r"\bgray": "grey",
    r"\bgolden\b": "gold",
    r"\bviolet\b": "purple",
    r"\bbluish\b": "blue",
    r"\breddish\b": "red",
    r"(?<=green)ish\b|(?<=yellow)ish\b|(?<=pink)ish\b|(?<=brown)ish\b": "",
    r"\b(?:black ?(?:and|&) ?white|b ?[&/] ?w|grey scale)\b": "greyscale",
    r"\b(?:counter|anti) ?clockwise\b|\bccw\b": "anticlockwise",
    r"\bcw\b": "clockwise",
    r"\bwhite balance\b": "balance",
    r"\b(?:warm|cool),": "",
    r"\bninety\b": "90",
    r"\bforty five\b": "45",
    r"\bleft and right\b": "left to right",
    r"\btop and bottom\b": "top to bottom",
    rf"\b{_PICTURE}(?: s)?\b": "picture",
    # In "brighten this dark photo", the adjective is not what is asked for.
    r"\b(?:the|this) (?:dark|dim|bright|dull|faded|blurry|greyscale|sepia|colou?r|colourful|original|given|input)"
    r" picture": "the picture",
}
_QUOTED = re.compile(r"""(?<![a-z0-9])['"“\u2018「](.+?)['"”\u2019」](?![a-z0-9])""")
_CLAUSE_END = re.compile(r"[.;!?:](?:\s|$)|,|\b(?:and|then|but|first|finally)\b")
#: Starts a reason or a comparison, which adds nothing to what is asked for.
_EXPLANATION = re.compile(
    r" (?:so|as if|as though|like|such that|in order|while|without|for an?|to (?!the|an? )) ?\b.*"
)
#: A thing that a word of ours also names.
_THING = re.compile(r"\b(?:an?|the) (?:mirror|lighter|cooler|reflection)\b(?! (?:picture|effect|of|colour|tone|look))")
_TEXT = r"(?:words?|text|caption|title|label|watermark|phrase|number|name|letters)"
_WRITING = re.compile(
    rf"(?P<before>.*?)\b(?:(?:write|print|stamp|type|spell|caption|label|overlay|superimpose)(?: out)?"
    rf"|(?:add|put|place|insert|draw) (?:the |an? |some )?(?:\w+ ){{0,3}}?{_TEXT}|(?:add|put|place|insert)(?= quote\d))"
    r" (?P<after>.+)"
)
#: Without quotation marks, the words to write are those between "the word" and their place.
_UNQUOTED = re.compile(
    rf"(?:(?:the|an?) (?:\w+ ){{0,2}}?{_TEXT} )?(?:(?:that )?(?:says|saying|reads|reading) )?"
    r"(?P<words>(?!(?:the|an?|to|on|in|at|of|some)\b).+?)(?: (?:on|onto|in|at|across|along|near|over|to) .*)?"
)


def read_exact_edits(instruction: str) -> list[ExactEdit]:
    """Return the instruction's steps. Returns none unless every step is an exact edit."""
    text = " ".join(instruction.lower().split())[:MOST_CHARACTERS]
    quotes = _QUOTED.findall(text)
    for number in range(len(quotes)):
        text = _QUOTED.sub(f" quote{number} ", text, count=1)

    if is_chinese(text.replace("quote", "")):
        text = exact_words_in_english(text)
    for pattern, spelling in _SPELLINGS.items():
        text = re.sub(pattern, spelling, text)

    edits = []
    for clause in _clauses(text):
        edit = _read_writing(clause, quotes) or _read_clause(clause) or _read_clause(_EXPLANATION.sub("", clause))
        if edit is None:
            return []
        edits.append(edit)
    return edits[:MOST_STEPS]


def _clauses(text: str) -> list[str]:
    """Split the text into steps, and leave out what only says to leave the rest alone."""
    clauses: list[str] = []
    for part in _CLAUSE_END.split(text):
        clause = " ".join(part.split())
        if not clause or KEEPING.match(clause) or clause.startswith(("keeping", "leaving", "nothing else")):
            continue

        if clauses and _only_adds_detail(clause):
            clauses[-1] += f" {clause}"
        elif clauses and _QUANTITY.fullmatch(clause.removeprefix("the ")):  # "lower the brightness and the contrast"
            clauses.append(_QUANTITY.sub(clause, clauses[-1]))
        elif not _are_known(clause):
            clauses.append(clause)
    return clauses


def _only_adds_detail(clause: str) -> bool:
    """Whether a clause goes on with the one before it, as in "rotate it, clockwise"."""
    if re.match(r"(?:so|as|like|such|while|without|in|at|by|from|left|top|quote\d+|(?:anti)?clockwise)\b", clause):
        return True
    return _are_known(clause)


def _are_known(words: str, kind: str = "") -> bool:
    further = _KNOWN_TO_KINDS.get(kind, "")
    return all(_KNOWN.fullmatch(word) or re.fullmatch(further, word) for word in words.split())


def _read_clause(clause: str) -> ExactEdit | None:
    kind = next((kind for kind, pattern in _PATTERNS.items() if pattern.search(clause)), None)
    if kind is None or _THING.search(clause):
        return None

    other_words = " ".join(word for word in clause.split() if not _is_word_of(kind, word))
    if not _are_known(other_words, kind):
        is_zoom_on_a_thing = kind.startswith("zoom") and re.search(r"\bzoom|^crop (?:\w+ ){0,2}(?:to|around)\b", clause)
        return ExactEdit(kind) if is_zoom_on_a_thing else None

    if kind == "turn":
        turns = _reflections(clause) or _rotations(clause)
        return ExactEdit(kind, turns=turns) if turns else None
    if kind == "zoom in":
        # "Crop the left half" may keep it or cut it off, so a place counts only after a preposition.
        place = re.search(r"\b(?:on|to|into|towards?|at) .*", clause)
        return _at_place(kind, place[0] if place else "")

    names_a_quantity = bool(_QUANTITY.search(clause)) and kind not in ("grey", "less contrast")
    is_a_complaint = bool(re.search(r"\btoo \w", clause))  # "It is too bright" asks for a darker picture.
    if is_a_complaint or _has(_LESS, clause) or (names_a_quantity and _has("down", clause)):
        if kind not in OPPOSITES:
            return ExactEdit(kind) if kind == "grey" and _has("drop", clause) else None
        kind = OPPOSITES[kind]
    elif names_a_quantity and not _has(_MORE, clause):
        return None

    strength = _has(_STRONG, clause) - _has(_SLIGHT, clause)
    return ExactEdit(kind, strength, colour=_colour_in(clause) if kind in ("tint", "border") else "")


def _is_word_of(kind: str, word: str) -> bool:
    """Whether the word alone asks for this kind, or is one of those that its longer phrases are made of."""
    return bool(_PATTERNS[kind].fullmatch(word)) or word in re.findall(r"[a-z]{2,}", _WORDS_OF_KINDS[kind])


def _reflections(clause: str) -> tuple[Turn, ...]:
    """Return every reflection that would do what the clause asks. Returns none if it asks for a rotation."""
    sideways, upright = Turn(True, 0), Turn(True, 180)
    if not _has(r"mirror\w*|flip\w*|reflect\w*|reverse|swap|invert", clause) or _has(r"\d+", clause):
        return ()

    if _has("horizontal axis|x axis", clause):
        return (upright,)
    if _has("vertical axis|y axis|horizontal(?:ly)?|left|right|sideways", clause):
        return (sideways,)
    if _has("vertical(?:ly)?|top|bottom", clause):
        return (upright,)
    if _has("upside down|on its head", clause):
        return ()
    return (sideways,) if _has(r"mirror\w*", clause) else (sideways, upright)


def _rotations(clause: str) -> tuple[Turn, ...]:
    """Return every rotation that would do what the clause asks. Returns none if it leaves a small angle open."""
    angle = re.search(r"\d{1,3}(?:\.\d+)?", clause)
    if angle:
        degrees = float(angle[0])
    elif _has("half", clause):
        degrees = 180
    elif _has("upside down|on its head", clause):  # A reflection puts a picture upside down too.
        return (Turn(False, 180),) if _has(r"rotat\w+", clause) else (Turn(False, 180), Turn(True, 180))
    elif _has(f"tilt|{_SLIGHT}", clause):
        return ()
    else:
        degrees = 270 if _has("three", clause) else 90

    if degrees == 180 or _has("anticlockwise|left", clause):
        return (Turn(False, degrees),)
    if _has("clockwise|right", clause):
        return (Turn(False, -degrees),)
    return Turn(False, degrees), Turn(False, -degrees)


def _read_writing(clause: str, quotes: list[str]) -> ExactEdit | None:
    match = _WRITING.fullmatch(clause)
    if not match or not _are_known(match["before"], "write"):
        return None

    quote = re.search(r"\bquote(\d+)\b", match["after"])
    unquoted = _UNQUOTED.fullmatch(match["after"])
    if quote and int(quote[1]) < len(quotes):
        words = quotes[int(quote[1])]
        where = match["after"][quote.end() :]
    elif unquoted:
        words = unquoted["words"]
        where = match["after"][unquoted.end("words") :]
    else:
        return None

    # The place and the colour of a thing, as in "on the red car's left door", are not those of the words.
    if not _are_known(where, "write"):
        return ExactEdit("write", words=words)
    details = clause.replace(words, "", 1) if not quote else clause
    return _at_place("write", details, words=words, colour=_colour_in(details))


def _at_place(kind: str, text: str, words: str = "", colour: str = "") -> ExactEdit:
    across: int | None = _has("right", text) - _has("left", text)
    down: int | None = _has("bottom|lower", text) - _has("top|upper", text)
    if not _has("centre|central|middle", text):
        across = across or None
        down = down or None
    return ExactEdit(kind, colour=colour, across=across, down=down, words=words)


def _colour_in(text: str) -> str:
    colours = [word for word in text.split() if word in COLOURS]
    return "sepia" if "sepia" in colours else next(iter(colours), "")


def _has(words: str, text: str) -> bool:
    return bool(re.search(rf"\b(?:{words})\b", text))
