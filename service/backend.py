"""The stores, opened together. The API and the worker each hold one of these."""

import tempfile

from service.budget import Budget, Role
from service.datasets.store import DatasetStore
from service.jobs.store import JobStore
from service.models.store import ModelStore
from service.monitoring.store import TrafficStore
from service.settings import Settings
from service.storage.database import Database
from service.storage.files import open_files
from service.storage.ledger import Ledger
from service.storage.reserve import Reserve
from service.storage.schema import migrate


class Backend:
    def __init__(self, settings: Settings, role: Role = "api") -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        scratch = settings.data_dir / "tmp"
        scratch.mkdir(mode=0o700, exist_ok=True)
        # Uploads are spooled here: the system's own folder may be read-only, or be memory.
        tempfile.tempdir = str(scratch.absolute())
        self.settings, self.budget = settings, Budget(settings, role)
        self.database, self.files = Database(settings), open_files(settings)
        migrate(self.database, settings)
        self.ledger = Ledger(self.database, self.files, scratch)
        self.reserve = Reserve(settings.data_dir / "reserve")
        self.datasets = DatasetStore(self.database, self.files, self.ledger, self.budget.limits)
        self.models = ModelStore(self.database, self.files, self.ledger)
        self.traffic = TrafficStore(self.database)
        self.jobs = JobStore(self.database, settings)
