"""An entry's life: from a model's checked files to a submission, and on to publishing, moderation and deleting."""
