"""The standard layout of an upload: `outputs/<MODEL>/images/<CATEGORY>/<INDEX>.<ext>`.

Everything that writes such a path, or shows one as an example, gets it from here. Intake accepts many looser forms too.
"""

import re

TOP_FOLDER = "outputs"
#: The folder between the model and the categories. Videos go into it too.
MEDIA_FOLDER = "images"
#: Another name for that folder, which people often use for videos.
VIDEO_FOLDER = "videos"
#: The record of how a model's outputs were made, which lies in its folder.
RUN_FILE = "run.json"
#: What examples show in place of a model's name.
ANY_MODEL = "<MODEL>"


def output_path(model: str, category: str, file_name: str, language: str = "") -> str:
    """The path of one output. Give `language` where the same id can also occur in another language."""
    language_folder = f"{language}/" if language else ""
    return f"{model_folder(model)}/{MEDIA_FOLDER}/{category}/{language_folder}{file_name}"


def model_folder(model: str) -> str:
    """The folder that holds all of one model's outputs."""
    # A slash would split the folder in two, and a leading dot would hide it.
    folder_name = re.sub(r"^\.|[/\\]", "-", model)
    return f"{TOP_FOLDER}/{folder_name}"
