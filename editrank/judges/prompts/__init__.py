"""What a judge is asked, and how its replies are read.

`rubric` builds EditRank's own prompt from a protocol, and `replies` reads scores from JSON. `sizing` holds the sizes at
which a prompt shows its pictures. `unieditbench`, `gedit`, `unicbench` and `ineditbench` ask as each benchmark's
authors do, and `script` has what the last three share.

The authors' prompts are their own text. `pinned` downloads them from pinned commits, and none is in this repository.
"""
