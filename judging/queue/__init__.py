"""The queue of judging work: runs, jobs, leases and workers. The database holds all of its state."""
