"""Reads a whole instruction, in English or Chinese, as the steps that it asks for."""

import re

from editrank.judges.lite.chinese import chinese_steps, is_chinese
from editrank.judges.lite.intent import Intent, read_intent

MOST_CHARACTERS = 1000
MOST_STEPS = 4

_VERB = r"(?:remove|delete|erase|add|put|place|insert|replace|swap|change|turn|convert|make|move|give|keep|leave)"
#: A full stop, "then", or an "and" before another order. "Remove it and replace it with ..." is one step.
_CLAUSE_END = re.compile(rf"[.;!?](?:\s|$)|,? (?:and )?then,? |(?:,? and|,) (?!replace (?:it|them) with)(?={_VERB} )")
_ORDER_WORD = re.compile(r"^(?:first|then|next|also|finally|after that),? ")
#: A clause that says what to leave alone.
KEEPING = re.compile(r"(?:keep|leave|preserve|maintain|retain|ensure|make sure|do not|don't)\b")
#: A sentence that only describes the picture or the result, such as "The cat is asleep."
_DESCRIPTION = re.compile(r"(?:the|this|these|there|a|an|it|its|all) (?!.*\b(?:should|must|needs?)\b)")


def read_steps(instruction: str) -> list[Intent]:
    """Return at least one step. Only the first MOST_CHARACTERS are read, and the first MOST_STEPS are kept."""
    text = " ".join(instruction.lower().split())[:MOST_CHARACTERS]
    steps = chinese_steps(text) if is_chinese(text) else _english_steps(text)
    return _with_replacements_joined(steps)[:MOST_STEPS] or [read_intent(instruction)]


def _english_steps(text: str) -> list[Intent]:
    """Read each clause that gives an order. If none does, the first one describes the wanted result."""
    clauses = [_ORDER_WORD.sub("", clause.strip()) for clause in _CLAUSE_END.split(text)]
    clauses = [clause for clause in clauses if clause and not KEEPING.match(clause)]

    orders = [clause for clause in clauses if not _DESCRIPTION.match(clause)]
    return [read_intent(clause) for clause in orders or clauses[:1]]


def _with_replacements_joined(steps: list[Intent]) -> list[Intent]:
    """Read a removal that is followed by an addition as one replacement."""
    joined: list[Intent] = []
    for step in steps:
        if joined and joined[-1].kind == "remove" and step.kind == "add":
            joined[-1] = Intent("replace", joined[-1].gone, step.new)
        else:
            joined.append(step)
    return joined
