"""Each version's counts by the hour, summed over all processes, and the latest verdict on them."""

import time
import zlib
from collections.abc import Iterator, Mapping

import numpy as np
import sqlalchemy as sa

from linclf.arrays import Floats
from linclf.monitoring.report import Drift
from service.storage.database import Database, Row
from service.storage.tables import drift, models, of_version, traffic, versions

# A model's name, its version, and the hour since 1970.
Key = tuple[str, int, int]

WATCHED_HOURS = 24
_REJUDGE_SECONDS = 10


def hour_now() -> int:
    return int(time.time() // 3600)


def _in_window(hours: int) -> sa.ColumnElement[bool]:
    """The hour that is running, and so many whole ones before it."""
    return traffic.c.hour >= hour_now() - hours


def _holds_version(connection: sa.Connection, name: str, version: int) -> bool:
    """Until the transaction ends, so that a deletion leaves nothing behind."""
    query = sa.select(versions.c.version).where(of_version(versions, name, version))
    return connection.execute(query.with_for_update()).first() is not None


def _unpacked(counts: bytes) -> Floats:
    return np.frombuffer(zlib.decompress(counts), "<f8")


class TrafficStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, counts: Mapping[Key, Floats]) -> None:
        with self._database.write() as connection:
            # In one order, so that two replicas never wait for each other.
            for name, version, hour in sorted(counts):
                if not _holds_version(connection, name, version):
                    continue
                own, total = of_version(traffic, name, version), counts[name, version, hour]
                earlier = sa.delete(traffic).where(own, traffic.c.hour == hour)
                if stored := connection.scalar(earlier.returning(traffic.c.counts)):
                    total = total + _unpacked(stored)
                packed = zlib.compress(total.astype("<f8").tobytes(), 1)
                row = {"name": name, "version": version, "hour": hour, "rows": round(total[0])}
                connection.execute(sa.insert(traffic).values(counts=packed, **row))

    def by_hour(self, name: str, version: int, hours: int) -> Iterator[tuple[int, Floats]]:
        query = sa.select(traffic.c.hour, traffic.c.counts).order_by(traffic.c.hour)
        query = query.where(of_version(traffic, name, version), _in_window(hours))
        return ((row["hour"], _unpacked(row["counts"])) for row in self._database.all(query))

    def keep_verdict(self, name: str, version: int, report: Drift) -> None:
        verdict = {"status": report.status, "effect": report.largest_effect, "rows": report.rows}
        with self._database.write() as connection:
            if _holds_version(connection, name, version):
                connection.execute(sa.delete(drift).where(of_version(drift, name, version)))
                row = {"name": name, "version": version, "judged_at": time.time(), **verdict}
                connection.execute(sa.insert(drift).values(row))

    def due(self) -> list[Row]:
        """The live versions whose traffic has changed since their verdict."""
        own = of_version(traffic, versions.c.name, versions.c.version)
        rows = sa.select(sa.func.coalesce(sa.func.sum(traffic.c.rows), 0))
        has_changed = rows.where(own, _in_window(WATCHED_HOURS)).scalar_subquery() != (
            sa.func.coalesce(drift.c.rows, 0)
        )
        is_old = sa.func.coalesce(drift.c.judged_at, 0) < time.time() - _REJUDGE_SECONDS
        live = versions.join(models, of_version(versions, models.c.name, models.c.live_version))
        judged = live.outerjoin(drift, of_version(drift, versions.c.name, versions.c.version))
        query = sa.select(versions.c.name, versions.c.version, versions.c.file).select_from(judged)
        return self._database.all(query.where(is_old, has_changed))

    def verdicts(self, most: int) -> list[Row]:
        """Of live versions, those that have drifted first."""
        query = sa.select(drift).join(
            models, of_version(drift, models.c.name, models.c.live_version)
        )
        return self._database.all(query.order_by(drift.c.status, drift.c.name).limit(most))

    def expire(self, days: float) -> None:
        self._database.change(sa.delete(traffic).where(traffic.c.hour < hour_now() - 24 * days))
