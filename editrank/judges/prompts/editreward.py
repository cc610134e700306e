"""The prompts that EditReward was trained with. They are the authors' text, so they are fetched and never shipped."""

from dataclasses import dataclass
from pathlib import Path

from editrank.judges.prompts.pinned import PinnedFile

_FOLDER = (
    "https://raw.githubusercontent.com/TIGER-AI-Lab/EditReward/edb027edde6080b8a9521ef8e87049b3797f8374/"
    "EditReward/dataset"
)
VARIABLE = "EDITRANK_EDITREWARD_PROMPTS"
#: The prompt of each head, in the order of the heads.
HEAD_PROMPTS = PinnedFile(
    f"{_FOLDER}/prompts.py",
    VARIABLE,
    {
        "INSTRUCTION_EDIT_FOLLOWING": "da5bfc26898cc8e0e534a29675ad78c3462d331b7feaebf13bae5aa50195864f",
        "INSTRUCTION_EDIT_QUALITY": "89bbc5c2ac1bbea9c45a0fde298e9a97d1c079170a30780392c577fc1cd8d286",
    },
)
#: The text that follows either prompt. It holds the token at which the head reads.
ENDING = PinnedFile(
    f"{_FOLDER}/data_collator_qwen_edit.py",
    VARIABLE,
    {"prompt_with_special_token": "2471faca094ae5bd6fe17b71dce20c3d7583625545e235889f7e74e7eeb69d0a"},
)


@dataclass(frozen=True)
class RewardPrompts:
    """Where EditReward's prompts come from."""

    #: A folder on this machine that holds both of the authors' files. None downloads them.
    folder: Path | None
    #: The folder in which the checked texts are kept.
    cache: Path

    def describe(self) -> dict[str, str]:
        """Return the prompts' part of the fingerprint. This downloads nothing."""
        return {**HEAD_PROMPTS.constants, **ENDING.constants}

    def fetch(self) -> tuple[list[str], str]:
        """Return each head's template, which has the slot `{text_prompt}`, and the ending."""
        templates = self._texts(HEAD_PROMPTS)
        [ending] = self._texts(ENDING)
        return templates, ending

    def _texts(self, file: PinnedFile) -> list[str]:
        file_name = file.url.rpartition("/")[2]
        local_copy = self.folder / file_name if self.folder else None
        return list(file.texts(local_copy, self.cache).values())
