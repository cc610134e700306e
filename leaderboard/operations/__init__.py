"""Running a site: installation, status, metrics, the sweep, clean-up and backups."""
