"""Imports a file or a folder, each file in its own format."""

import asyncio
import os

from tallboy.errors import InvalidParams
from tallboy_daemon.sources.base import Unreadable, cause
from tallboy_daemon.transfer import dali, finding, logs, merging
from tallboy_daemon.transfer.finding import Found
from tallboy_daemon.transfer.job import Job


async def run(job: Job, path: str, format: str) -> None:
    """A file that fails is a problem of the job, unless it was named and gave nothing: that is an error."""
    if is_folder := os.path.isdir(path):
        files = await asyncio.to_thread(finding.folder, job, path, format)
    else:
        files = [await asyncio.to_thread(finding.file, path, format)]
    job.meter.total = sum(each.size for each in files)
    for each in files:
        try:
            with job.meter.part(each.size):
                await _read(job, each)
        except (OSError, Unreadable) as error:
            problem = f"{each.path}: {cause(error)}"
            if not (is_folder or job.tally.messages or job.tally.memories):
                raise InvalidParams(f"cannot import {problem}") from error
            job.problems.append(problem)


async def _read(job: Job, found: Found) -> None:
    if found.format == "dali":
        await dali.read(job, found.path)
    elif found.format == "tallboy":
        await merging.read(job, found.path)
    else:
        await logs.read(job, found.path, found.format)
