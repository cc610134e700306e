"""Running a site: installation, status, metrics, upkeep, backups, changes of judge, and removing a benchmark."""
