"""Making cases and training data from plain pictures, after the pipeline of UnicEdit (arXiv 2512.02790).

`propose` has a model write instructions for pictures, and `verify` has it check each edit and describe it anew. `work`
lets either stage resume and be sharded. `distill` trains a small model to verify.
"""
