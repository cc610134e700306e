"""Reads from a Chinese instruction what it wants gone from a picture, and what it wants to appear."""

import re

from judging.backends.lite.intent import Intent

_CHARACTER = re.compile(r"[\u4e00-\u9fff]")
#: Text in quotation marks may be in any language.
_QUOTED = re.compile(r"""['"“‘].*?['"”’]""")

_CLAUSE_END = re.compile(r"[，。；！？：,;!?]|\.(?:\s|$)|(?:然后|并且|同时|接着)|并(?!排|拢|列)")
#: Words that say nothing of the edit, such as "please", "first" and "in the picture".
_FILLER = re.compile(
    r"^(?:请|帮我|首先|先|再|最后)+|[从在]?(?:这张|整张|整个)?(?:图片|图像|画面|照片|场景|图)[中里]的?"
)
#: A clause that says what to leave alone, or what mood the edit is meant to give.
_KEEPING = re.compile(r"只?保持|只?保留|不要|别|其[他余它]|确保|增加.*(?:感|感觉|氛围|对比|效果)$")

_TAKE = r"[将把]"
_REMOVE = r"(?:移除|删除|去除|去掉|删掉|擦除|消除|清除|拿走|拿掉|移走)"
_ADD = r"(?:添加|增加|加上|加入|加个|放置|放上|放入|插入|画上)"
_BECOME = r"(?:(?:替换|更换|改变|转换|转变|调整|切换|修改|换|改|变)[为成])"
_MOVE = r"(?:向.{1,2})?(?:移动|[移挪][到至])"
#: Each kind of edit with a form of clause. The first that fits is taken.
_PATTERNS = [
    (kind, re.compile(pattern))
    for kind, pattern in (
        ("replace", rf".*从(?P<gone>.+?){_BECOME}(?P<new>.+)"),
        ("replace", rf"{_TAKE}?(?P<gone>.+?){_BECOME}(?P<new>.+)"),
        ("replace", r"用(?P<new>.+?)(?:替换|代替|取代)(?P<gone>.+)"),
        ("remove", rf".*?{_REMOVE}掉?(?P<gone>.+)"),
        ("remove", rf"{_TAKE}(?P<gone>.+?)(?:从.+)?{_REMOVE}"),
        ("add", rf"{_TAKE}(?P<new>.+?)(?:添加|加)到.+"),
        ("add", rf"(?!{_TAKE}).*?{_ADD}(?P<new>.+)"),
        ("move", rf"{_TAKE}(?P<new>.+?){_MOVE}.*"),
    )
]
#: Where a thing is, which comes before it: "桌子上的" of "桌子上的杯子" (the cup on the table).
_PLACE = re.compile(r"^.*[上下里中内旁边侧前后面处]的(?=.)")
_PROPERTY = re.compile(r"(?<=.)的?(?:颜色|材质|纹理)$")
_COLOUR = re.compile(r".{1,2}色")
_LEAD = re.compile(r"^[让使将把](?=.)")


def is_chinese(text: str) -> bool:
    """Whether the text has more Chinese characters than words in Latin letters, outside quotation marks."""
    unquoted = _QUOTED.sub("", text)
    characters = len(_CHARACTER.findall(unquoted))
    return characters > len(re.findall(r"[A-Za-z]+", unquoted))


def chinese_steps(instruction: str) -> list[Intent]:
    """Read each clause. After the first, one that fits no pattern only gives a reason or a detail, and is skipped."""
    clauses = [_FILLER.sub("", clause.strip()) for clause in _CLAUSE_END.split(instruction)]
    clauses = [clause for clause in clauses if clause and not _KEEPING.match(clause)]

    steps = [_read_clause(clause) for clause in clauses]
    return steps[:1] + [step for step in steps[1:] if step.kind != "other"]


def _read_clause(clause: str) -> Intent:
    for kind, pattern in _PATTERNS:
        match = pattern.fullmatch(clause)
        if not match:
            continue

        gone = _PROPERTY.sub("", _PLACE.sub("", match.groupdict().get("gone", "")))
        new = match.groupdict().get("new", "")
        if kind == "move":
            new = _PLACE.sub("", new)
        if gone and _COLOUR.fullmatch(new):  # changing a ball to blue wants a blue ball
            new = f"{new}的{gone.split('的')[-1]}"
        return Intent(kind, gone, new)

    return Intent("other", "", _LEAD.sub("", clause))
