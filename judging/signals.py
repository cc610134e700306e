"""The signal by which other apps learn that a run is done."""

from django.dispatch import Signal

#: Sent with the argument `run`, inside the transaction that marks the run done. So a run is never done without the
#: writes of its receivers.
run_finished = Signal()
