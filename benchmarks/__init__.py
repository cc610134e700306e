"""What the site hosts: benchmarks, their versions and cases, and the stored files."""
