"""An editing model that is a Python function, named as `module:function` or `file.py:function`."""

import functools
import importlib
import inspect
import random
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from editrank.library.generating import EditFunction, EditorUnavailableError


@dataclass(frozen=True)
class FunctionEditor:
    """Calls `function(image, instruction, **settings)`. It also gets `seed` if it has such a parameter."""

    reference: str
    seed: int
    settings: dict[str, Any]

    @property
    def name(self) -> str:
        module, _, _ = self.reference.rpartition(":")
        return Path(module).name.removesuffix(".py").rpartition(".")[2]

    @property
    def record(self) -> dict[str, Any]:
        return {"function": Path(self.reference).name, "seed": self.seed, **self.settings}

    def load(self) -> EditFunction:
        function = self._find()
        signature = inspect.signature(function)

        arguments = dict(self.settings)
        if "seed" in signature.parameters:
            arguments["seed"] = self.seed
        try:
            signature.bind("image", "instruction", **arguments)
        except TypeError as error:
            message = f"{self.reference} cannot be called with a picture, an instruction and these settings: {error}."
            raise EditorUnavailableError(message) from error

        @functools.wraps(function)  # The caller reads from the signature whether to pass references and a mask.
        def edit(image: Any, instruction: str, **further_inputs: Any) -> Any:
            _seed_everything(self.seed)
            return function(image, instruction, **arguments, **further_inputs)

        return edit

    def _find(self) -> Any:
        module_name, _, function_name = self.reference.rpartition(":")

        folder = Path.cwd()
        if module_name.endswith(".py"):
            path = Path(module_name).expanduser().absolute()
            folder = path.parent
            module_name = path.stem
        sys.path.insert(0, str(folder))

        try:
            module = importlib.import_module(module_name)
        except (ImportError, ValueError, TypeError) as error:
            raise EditorUnavailableError(f"{self.reference} cannot be imported: {error}.") from error

        function = getattr(module, function_name, None)
        if not callable(function):
            raise EditorUnavailableError(f"{module.__file__} has no function '{function_name}'.")
        return function


def _seed_everything(seed: int) -> None:
    """Every case starts from the same seed, so that neither a sample nor a resumed run changes any output."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
