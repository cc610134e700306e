"""The Celery task of the pipeline workers."""

from pathlib import Path

from celery import shared_task

from leaderboard.management import shard_workers


@shared_task
def run_shard(job_folder: str, index: int) -> None:
    shard_workers.run_shard(Path(job_folder), index)
