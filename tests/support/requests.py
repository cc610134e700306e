from benchmarks.protocols import get_protocol
from judging.backends.base import Medium, Request
from tests.support.files import noise

PROTOCOL = get_protocol("unieditbench-image")


def quiet(activity, done, total):
    """Progress that goes nowhere."""


def request(instruction="Add a cat.", seed=0, size=(96, 64), **context):
    source, output = (Medium(f"{name}{seed}", lambda name=name: noise(f"{name}{seed}", size)) for name in "so")
    return Request(PROTOCOL, PROTOCOL.questions[0], instruction, context, source, (output,))
