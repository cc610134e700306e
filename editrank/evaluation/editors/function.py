"""An editing model that is a Python function: the one that `evaluate` gets, or one that `editrank run` imports."""

import functools
import importlib
import importlib.util
import inspect
import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from editrank.evaluation.editors import (
    EditFunction,
    EditorUnavailableError,
    Identity,
    LoadedEditor,
    current_call,
    replies,
)
from editrank.hashing import digest
from editrank.judges.endpoint.retrying import Retrier


@dataclass(frozen=True)
class GivenFunction:
    """The function that `evaluate` is given. It gets no seed but a run's, and `record` only describes it."""

    function: EditFunction
    record: dict[str, Any]
    on_threads: bool = False

    def identify(self) -> Identity:
        return Identity(code_digest(self.function))

    def load(self) -> LoadedEditor:
        return _loaded(self.function, None, on_threads=self.on_threads)


@dataclass(frozen=True)
class FunctionEditor:
    """Calls `function(image, instruction, **settings)`. It also gets `seed` if it has such a parameter."""

    reference: str
    seed: int
    settings: dict[str, Any]
    on_threads: bool = False

    @property
    def name(self) -> str:
        module, _, _ = self.reference.rpartition(":")
        return Path(module).name.removesuffix(".py").rpartition(".")[2]

    @property
    def record(self) -> dict[str, Any]:
        return {"function": Path(self.reference).name, "seed": self.seed, **self.settings}

    def identify(self) -> Identity:
        return Identity(code_digest(self._function))

    def load(self) -> LoadedEditor:
        function = self._function
        signature = inspect.signature(function)

        arguments = dict(self.settings)
        if "seed" in signature.parameters:
            arguments["seed"] = self.seed
        from_the_case = dict.fromkeys({"references", "mask"} & signature.parameters.keys())
        try:
            signature.bind("image", "instruction", **arguments | from_the_case)
        except TypeError as error:
            message = f"{self.reference} cannot be called with a picture, an instruction and these settings: {error}."
            raise EditorUnavailableError(message) from error

        return _loaded(functools.partial(function, **arguments), self.seed, on_threads=self.on_threads)

    @functools.cached_property
    def _function(self) -> Any:
        module_name, _, function_name = self.reference.rpartition(":")
        try:
            if module_name.endswith(".py"):
                module = _import_file(Path(module_name).expanduser().absolute())
            else:
                sys.path.insert(0, str(Path.cwd()))
                module = importlib.import_module(module_name)
        except (ImportError, OSError, ValueError, TypeError) as error:
            raise EditorUnavailableError(f"{self.reference} cannot be imported: {error}.") from error

        function = getattr(module, function_name, None)
        if not callable(function):
            raise EditorUnavailableError(f"{module.__file__} has no function '{function_name}'.")
        return function


def _loaded(function: EditFunction, usual_seed: int | None, *, on_threads: bool) -> LoadedEditor:
    """Seed and time each call of a function. If it raises a host's request to wait, it is called again after that."""
    if on_threads and _holds_pipeline(function):
        raise EditorUnavailableError("The concurrency must be 1 for a diffusers pipeline, which is not thread-safe.")

    takes_seed = any(parameter.name == "seed" for parameter in _parameters_of(function))
    retrier = Retrier("The function's service", replies.asks_to_wait, patient=True)

    def try_once(image: Any, instruction: str, arguments: dict[str, Any]) -> Any:
        call = current_call()
        seed = usual_seed if call.seed is None else call.seed
        if seed is not None:
            if takes_seed:
                arguments = arguments | {"seed": seed}
            if on_threads:  # All threads draw from the same global generators, so seeding those would fix nothing.
                call.seeded = takes_seed
            else:
                _seed_everything(seed)
        return call.timed(lambda: function(image, instruction, **arguments))

    def edit(image: Any, instruction: str, **further_inputs: Any) -> Any:
        with current_call().in_flight():
            return retrier.call(lambda: try_once(image, instruction, further_inputs))

    return LoadedEditor(edit, _takes(function, "references"), _takes(function, "mask"))


def _holds_pipeline(value: object, depth: int = 4) -> bool:
    """Look for a diffusers pipeline in what a function reads or is bound to. One that lies deeper is not found."""
    if any(kind.__name__ == "DiffusionPipeline" for kind in type(value).__mro__):
        return True
    if not depth or isinstance(value, ModuleType | type):
        return False

    if isinstance(value, functools.partial):
        parts = [value.func, *value.args, *value.keywords.values()]
    elif isinstance(value, MethodType):
        parts = [value.__func__, value.__self__]
    elif isinstance(value, FunctionType):
        parts = _values_read_by(value)
    else:
        parts = list(getattr(value, "__dict__", {}).values())
    return any(_holds_pipeline(part, depth - 1) for part in parts)


def _import_file(path: Path) -> ModuleType:
    """Import this very file. An import by name could give another module that is called the same."""
    name = f"{path.stem}_editor" if path.stem in sys.modules else path.stem
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None

    sys.path.insert(0, str(path.parent))
    module = importlib.util.module_from_spec(spec)
    sys.modules[name] = module
    spec.loader.exec_module(module)
    return module


def _parameters_of(function: EditFunction) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # Some compiled functions do not tell.
        return []


def _takes(function: EditFunction, name: str) -> bool:
    parameters = _parameters_of(function)
    return any(parameter.name == name or parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)


def defaults_of(function: EditFunction) -> dict[str, object]:
    parameters = _parameters_of(function)
    return {parameter.name: parameter.default for parameter in parameters if parameter.default is not parameter.empty}


def _seed_everything(seed: int) -> None:
    """Every case starts from the same seed, so that neither a sample nor a resumed run changes any output."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def code_digest(function: EditFunction) -> str:
    """Hash a function's code, the constants that it reads, and the functions of its own module that it calls.

    Comments and line numbers do not count. Nor do lists, weights or other objects, which change as a program runs.
    """
    if not isinstance(function, FunctionType | MethodType | functools.partial):
        function = type(function).__call__
    return digest(list(_facts_of(function, set())))


def _facts_of(value: object, seen: set[FunctionType]) -> Iterator[str]:
    if value is None or isinstance(value, str | bytes | int | float | Path):
        yield ascii(value)
    elif isinstance(value, frozenset):  # Its order differs from one process to the next.
        yield from sorted(_facts_of(tuple(value), seen))
    elif isinstance(value, tuple):
        for part in value:
            yield from _facts_of(part, seen)
    elif isinstance(value, CodeType):
        yield from _facts_of((value.co_code, value.co_names, value.co_consts), seen)
    elif isinstance(value, functools.partial):
        yield from _facts_of((value.func, value.args, *value.keywords.items()), seen)
    elif isinstance(value, MethodType):
        yield from _facts_of(value.__func__, seen)
    elif isinstance(value, FunctionType) and value not in seen:
        seen.add(value)
        yield from _facts_of((value.__code__, *_values_read_by(value)), seen)


def _values_read_by(function: FunctionType) -> list[object]:
    """Its defaults, what it encloses, and the globals that it names, without the functions of other modules."""
    values: list[object] = [function.__defaults__, *(function.__kwdefaults__ or {}).values()]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            values.append(cell.cell_contents)

    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if not isinstance(value, FunctionType) or value.__module__ == function.__module__:
            values.append(value)
    return values
