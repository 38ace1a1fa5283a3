"""A push or a pull that was queued for a worker."""

from collections.abc import Sequence

import msgspec

from filingloop.jobs.projects import connected
from filingloop.jobs.pull import pull
from filingloop.jobs.push import push
from filingloop.schemas.selection import PushRequest
from filingloop.schemas.settings import Settings
from filingloop.store.jobs import update_job
from filingloop.store.tables import Job, Stage, Unit
from filingloop.store.units import Lease, Units
from filingloop.store.workspace import Workspace


def transfer(workspace: Workspace, units: Sequence[Unit], lease: Lease, settings: Settings) -> None:
    with workspace.database.reading() as session:
        job = session.get_one(Job, units[0].owner)
    with connected(workspace, settings) as studio:
        if job.stage == Stage.PUSH:
            note = f"{push(workspace, studio, msgspec.json.decode(job.request, type=PushRequest)).sent} tasks sent"
        else:
            note = f"{pull(workspace, studio).changed} labels changed"
    with Units(workspace.database).finishing(lease) as session:
        update_job(session, job.id, progress=note)
