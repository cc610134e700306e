"""The hashes that stored data hangs on. If one changes by accident, stored verdicts are orphaned without a word."""

from types import SimpleNamespace

from benchmarks.models import Asset, Benchmark
from benchmarks.services.versions import content_digest
from editrank import judges
from editrank.judges.base import Options, Request
from editrank.judges.students import Student, students_folder
from editrank.media.inputs import Medium
from editrank.protocols import get_protocol
from editrank.protocols.files.reading import read_protocol
from judging.services.verdicts import verdict_key
from tests.compatibility.small_challenge import RUBRIC

PROTOCOLS = ("unieditbench-image", "unieditbench-video", "unicbench", "gedit", "ineditbench")
OWN_PROTOCOL = read_protocol(RUBRIC, "protocol.yaml")
INSTRUCTION = 'Put a {red} cup named "茶" on the table.'
EXTRAS = {
    "source_prompt": "A table.",
    "target_prompt": "A cup on a table.",
    "reasoning_points": ["The cup casts a shadow.", "Its label reads 茶."],
    "checklist": "1. A cup.",
    "intersection_exist": True,
    "photo": "p1",
}
#: What every judge needs in order to be described without a network.
BASE_SETTINGS = {"EDITRANK_UNIEDITBENCH_ADAPTERS": "some/repo@" + "a" * 40, "EDITRANK_ENDPOINT_MODEL": "a-model"}
#: Each judge, with every setting that enters its fingerprint.
JUDGES = [
    "lite",
    "smolvlm",
    "smolvlm READOUT=mode",
    "smolvlm READOUT=generate",
    "qwen3-vl-4b",
    "qwen3-vl-8b",
    "unieditbench-4b",
    "unieditbench-4b READOUT=mean UNIEDITBENCH_SLOTS=instruction UNIEDITBENCH_MAX_BLOCKS=1024",
    "unieditbench-8b",
    "endpoint",
    "endpoint ENDPOINT_READOUT=generate",
    "endpoint ENDPOINT_READOUT=mean ENDPOINT_REVISION=2 ENDPOINT_MAX_BLOCKS=256",
    "endpoint ENDPOINT_PROMPT=unieditbench",
    "lora-student",
]


def fingerprints(folder):
    _write_lora_student(students_folder(Options({}, folder)) / "lora-student")
    found = {}
    for judge in JUDGES:
        name, *assignments = judge.split()
        settings = dict(f"EDITRANK_{assignment}".split("=") for assignment in assignments)
        options = Options(BASE_SETTINGS | settings, folder)
        kind = judges.get_judge(name, options)
        for protocol in filter(kind.serves, map(get_protocol, PROTOCOLS)):
            found[f"{judge} on {protocol.key}"] = judges.fingerprint(name, kind.make(options), protocol)

    reworded = get_protocol("gedit").with_prompts({"success": "Was it done?"})
    options = Options({}, folder)
    spec = judges.get_judge("smolvlm", options).make(options)
    found["smolvlm on gedit, reworded"] = judges.fingerprint("smolvlm", spec, reworded)

    options = Options(BASE_SETTINGS, folder)
    spec = judges.get_judge("endpoint", options).make(options)
    return found | {"endpoint on an own rubric": judges.fingerprint("endpoint", spec, OWN_PROTOCOL)}


def _write_lora_student(folder):
    (folder / "adapter").mkdir(parents=True)
    for name in ("adapter_config.json", "adapter_model.safetensors"):
        (folder / "adapter" / name).write_text(name)
    Student(folder, "lora", "A student.", {"base": "some/base@" + "b" * 40, "sizing": {"side": 512}}, []).write()


def verdict_keys():
    judge = SimpleNamespace(fingerprint="f" * 64)
    source, *outputs = (Medium(digit * 64, load=None) for digit in "123")
    found = {}
    for protocol in map(get_protocol, PROTOCOLS):
        for question in protocol.questions:
            shown = outputs if question.of_pair else outputs[:1]
            request = Request.of(protocol, question.key, INSTRUCTION, EXTRAS, source, shown)
            found[f"{protocol.key} {question.key}"] = verdict_key(judge, request)
    return found


def version_digests():
    """Of two cases: one in a plain category, and one with extras, two slots and a parent category."""
    source = Asset.objects.create(sha256="1" * 64, size=1, width=1, height=1)
    found = {}
    for key in PROTOCOLS:
        version = Benchmark.objects.create(slug=key, name=key).versions.create(number=1, protocol_key=key)
        parent = version.categories.create(key="objects", name="Objects", position=0)
        child = version.categories.create(key="add", name="Add", parent=parent, position=1)
        version.cases.create(category=parent, key="1", instruction="Do it.", source=source, position=0)
        rich = {"language": "cn", "instruction": INSTRUCTION, "extras": EXTRAS, "slots": ["_A", "_B"]}
        version.cases.create(category=child, key="2", source=source, position=1, **rich)
        found[key] = content_digest(version)
    return found
