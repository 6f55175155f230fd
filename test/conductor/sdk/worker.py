"""Doubles numbers with Conductor's Python SDK, which reads its server and key from the environment."""
import sys

from conductor.client.automator.task_runner import TaskRunner
from conductor.client.configuration.configuration import Configuration
from conductor.client.worker.worker import Worker


def double(n: int) -> dict:
    if n < 0:
        raise ValueError("negative")
    return {"n": n * 2}


TaskRunner(Worker(sys.argv[1], double), Configuration()).run()
