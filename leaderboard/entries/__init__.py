"""From a model's checked files to a submission, its entries and their runs."""
