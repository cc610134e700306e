from django.dispatch import Signal

#: Sent with `run` inside the transaction that marks it done, so a receiver's writes cannot be lost apart from it.
run_finished = Signal()
