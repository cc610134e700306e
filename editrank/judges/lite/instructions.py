"""Reads an instruction, in English or Chinese, as steps. Each says what should disappear, and what should appear."""

import re
from dataclasses import dataclass

KINDS = ("remove", "add", "replace", "move", "other")
MOST_CHARACTERS = 1000
MOST_STEPS = 4


@dataclass(frozen=True)
class Intent:
    """What an instruction asks for. A phrase that it does not name is empty."""

    #: One of KINDS.
    kind: str
    #: The thing that should disappear.
    gone: str
    #: The thing that should appear, or that should move.
    new: str


# Steps, in either language.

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
    steps = _chinese_steps(text) if is_chinese(text) else _english_steps(text)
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


# One English clause.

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


# Chinese.

_CHINESE_CHARACTER = re.compile(r"[\u4e00-\u9fff]")
#: Text in quotation marks may be in any language.
_QUOTED = re.compile(r"""['"“‘].*?['"”’]""")

_CHINESE_CLAUSE_END = re.compile(r"[，。；！？：,;!?]|\.(?:\s|$)|(?:然后|并且|同时|接着)|并(?!排|拢|列)")
#: Words that say nothing of the edit, such as "please", "first" and "in the picture".
_CHINESE_FILLER = re.compile(
    r"^(?:请|帮我|首先|先|再|最后)+|[从在]?(?:这张|整张|整个)?(?:图片|图像|画面|照片|场景|图)[中里]的?"
)
#: A clause that says what to leave alone, or what mood the edit is meant to give.
_CHINESE_KEEPING = re.compile(r"只?保持|只?保留|不要|别|其[他余它]|确保|增加.*(?:感|感觉|氛围|对比|效果)$")

_TAKE = r"[将把]"
_CHINESE_REMOVE = r"(?:移除|删除|去除|去掉|删掉|擦除|消除|清除|拿走|拿掉|移走)"
_CHINESE_ADD = r"(?:添加|增加|加上|加入|加个|放置|放上|放入|插入|画上)"
_BECOME = r"(?:(?:替换|更换|改变|转换|转变|调整|切换|修改|换|改|变)[为成])"
_MOVE = r"(?:向.{1,2})?(?:移动|[移挪][到至])"
#: Each kind of edit with a form of clause. The first that fits is taken.
_CHINESE_PATTERNS = [
    (kind, re.compile(pattern))
    for kind, pattern in (
        ("replace", rf".*从(?P<gone>.+?){_BECOME}(?P<new>.+)"),
        ("replace", rf"{_TAKE}?(?P<gone>.+?){_BECOME}(?P<new>.+)"),
        ("replace", r"用(?P<new>.+?)(?:替换|代替|取代)(?P<gone>.+)"),
        ("remove", rf".*?{_CHINESE_REMOVE}掉?(?P<gone>.+)"),
        ("remove", rf"{_TAKE}(?P<gone>.+?)(?:从.+)?{_CHINESE_REMOVE}"),
        ("add", rf"{_TAKE}(?P<new>.+?)(?:添加|加)到.+"),
        ("add", rf"(?!{_TAKE}).*?{_CHINESE_ADD}(?P<new>.+)"),
        ("move", rf"{_TAKE}(?P<new>.+?){_MOVE}.*"),
    )
]
#: Where a thing is, which comes before it: "桌子上的" of "桌子上的杯子" (the cup on the table).
_CHINESE_PLACE = re.compile(r"^.*[上下里中内旁边侧前后面处]的(?=.)")
_PROPERTY = re.compile(r"(?<=.)的?(?:颜色|材质|纹理)$")
_CHINESE_COLOUR = re.compile(r".{1,2}色")
_CHINESE_LEAD = re.compile(r"^[让使将把](?=.)")

#: The words of exact edits, with English ones in their place. A longer word comes before its parts.
_EXACT_WORDS = {
    r"(?:保持|保留|不要|其[他余它])[^，。；,;]*": "",
    r"[，。；！？：]|然后|并且|同时|接着|并|再": ",",
    r"图片|图像|画面|照片|视频|图": "picture",
    r"水平|左右": "horizontally",
    r"垂直|竖直|上下": "vertically",
    r"镜像": "mirror",
    r"翻转": "flip",
    r"颠倒|倒置|倒过来": "upside down",
    r"逆时针": "anticlockwise",
    r"顺时针": "clockwise",
    r"旋转": "rotate",
    r"拉远": "zoom out",
    r"拉近": "zoom in",
    r"放大": "magnify",
    r"裁剪|裁切": "crop",
    r"暗角": "vignette",
    r"边框": "border",
    r"反色|负片|反相|反转颜色|颜色反转": "invert",
    r"黑白|灰度": "greyscale",
    r"马赛克|像素化": "pixelate",
    r"噪点|颗粒感?": "grain",
    r"亮度": "brightness",
    r"对比度": "contrast",
    r"饱和度": "saturation",
    r"鲜艳": "vivid",
    r"模糊": "blur",
    r"锐化": "sharpen",
    r"明?亮": "brighter",
    r"暗": "darker",
    r"暖色?": "warmer",
    r"冷色?": "cooler",
    r"棕褐色?": "sepia",
    r"色调|滤镜": "tone",
    r"(?:写上|写下|写)(?:文字)?|(?:添加|加上)文字": "write",
    r"提高|增强|调高": "increase",
    r"降低|减少|减弱|调低": "reduce",
    r"添加|增加|加上|加": "add",
    r"稍微|略微|一点|一些": "slightly",
    r"大幅|非常": "much",
    r"红色": "red",
    r"黄色": "yellow",
    r"绿色": "green",
    r"蓝色": "blue",
    r"黑色": "black",
    r"白色": "white",
    r"中心|中央|中间": "at centre",
    r"左": "left",
    r"右": "right",
    r"顶部|上方|上角": "top",
    r"底部|下方|下角": "bottom",
    r"度": "degrees",
    r"这张|整张|整个|整体|一个|进行|处理|效果|风格|颜色|色彩|转换|调整|[请将把让使给对在向的得更为成变改转调提倍]": "",
}


def is_chinese(text: str) -> bool:
    """Whether the text has more Chinese characters than words in Latin letters, outside quotation marks."""
    unquoted = _QUOTED.sub("", text)
    characters = len(_CHINESE_CHARACTER.findall(unquoted))
    return characters > len(re.findall(r"[A-Za-z]+", unquoted))


def exact_words_in_english(text: str) -> str:
    """Translate the words that ask for an exact edit, one by one. Any other word stays as it is."""
    for pattern, english in _EXACT_WORDS.items():
        text = re.sub(pattern, f" {english} ", text)
    return " ".join(text.split())


def _chinese_steps(instruction: str) -> list[Intent]:
    """Read each clause. After the first, one that fits no pattern only gives a reason or a detail, and is skipped."""
    clauses = [_CHINESE_FILLER.sub("", clause.strip()) for clause in _CHINESE_CLAUSE_END.split(instruction)]
    clauses = [clause for clause in clauses if clause and not _CHINESE_KEEPING.match(clause)]

    steps = [_read_chinese_clause(clause) for clause in clauses]
    return steps[:1] + [step for step in steps[1:] if step.kind != "other"]


def _read_chinese_clause(clause: str) -> Intent:
    for kind, pattern in _CHINESE_PATTERNS:
        match = pattern.fullmatch(clause)
        if not match:
            continue

        gone = _PROPERTY.sub("", _CHINESE_PLACE.sub("", match.groupdict().get("gone", "")))
        new = match.groupdict().get("new", "")
        if kind == "move":
            new = _CHINESE_PLACE.sub("", new)
        if gone and _CHINESE_COLOUR.fullmatch(new):  # changing a ball to blue wants a blue ball
            new = f"{new}的{gone.split('的')[-1]}"
        return Intent(kind, gone, new)

    return Intent("other", "", _CHINESE_LEAD.sub("", clause))
