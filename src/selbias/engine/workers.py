"""Chooses where batches are simulated: in this process at first, and then on workers."""

import logging
from collections.abc import Generator
from contextlib import closing
from itertools import chain
from typing import Any

from selbias.engine.batch import Batch, Job, Workload
from selbias.engine.checks import differing_outcomes
from selbias.engine.cluster import Cluster, active_client
from selbias.engine.pool import Pool, configured_backend, is_warm
from selbias.engine.shipping import Shipment, UnsendableError, simulate_on_worker
from selbias.engine.simulate import OneThread
from selbias.errors import RunError

START_SECONDS = 1.0
"""The least work that repays starting processes."""
WARM_START_SECONDS = 0.15
"""The least work that repays using processes that have already started."""

log = logging.getLogger("selbias")


class Workers:
    """The place where a study's jobs run: this process, a pool on this machine, or a cluster."""

    def __init__(self, workload: Workload, count: int | None, cluster: Any) -> None:
        self._workload, self._count = workload, count
        self._is_users, self._one_thread = workload.depends_on_user, OneThread()
        self._one_thread.renew()  # Also for the first runs that saved work may lack.
        backend = configured_backend()
        self._is_configured = backend is not None
        cluster = cluster or getattr(backend, "client", None)
        cluster = cluster or (None if count or backend else active_client())
        self._pool: Pool | Cluster | None = Cluster(cluster) if cluster else None
        self._shipment: Shipment | None = None
        self._is_checked = not self._is_users
        self._latest: tuple[Job, Batch] | None = None
        """The last batch that this process simulated."""

    @property
    def size(self) -> int:
        return self._pool.size if self._pool else 1

    def start_if_worthwhile(self, seconds_spent: float, seconds_left: float) -> None:
        """Start a pool if joblib is configured, or if enough runs show that it would pay."""
        if self._pool or self._count == 1:
            return
        cost = WARM_START_SECONDS if is_warm(self._count) and not self._is_users else START_SECONDS
        if self._is_configured or (seconds_left > cost and seconds_spent > cost / 20):
            self._pool = Pool(self._count, single_use=self._is_users)
            if self._pool.size == 1:
                self._release_pool()

    def simulate(self, bundles: list[list[Job]]) -> Generator[tuple[Job, Batch], None, None]:
        """Yield each job with its batch, in order. It ends early if the workers prove unfit."""
        self._one_thread.renew()
        if not (self._pool and bundles):
            for job in chain(*bundles):
                self._latest = job, self._workload.simulate([job])[0]
                yield self._latest
            return
        # A user's experiment must give on a worker what it gave here, or else twice the same.
        trial = [self._latest[0]] if self._latest else [bundles[0][0]] * 2
        try:
            with closing(self._map(bundles if self._is_checked else [trial, *bundles])) as results:
                if not self._is_checked:
                    self._check(trial[0], next(results))
                yield from zip(chain(*bundles), chain.from_iterable(results), strict=True)
        except UnsendableError as error:
            message = f"{type(self._workload.cells[0].experiment).__name__} {error}."
            if isinstance(self._pool, Cluster):
                raise RunError(message) from None
            log.warning(f"{message} Carrying on in one process.")
            self._release_pool()

    def close(self) -> None:
        self._release_pool()
        self._one_thread.close()

    def _map(self, bundles: list[list[Job]]) -> Generator[list[Batch], None, None]:
        assert self._pool
        if self._pool.shares_memory:
            return self._pool.map(self._workload.simulate, bundles)
        self._shipment = self._shipment or Shipment.of(self._workload)
        return self._pool.map(simulate_on_worker, bundles, self._shipment)

    def _check(self, job: Job, batches: list[Batch]) -> None:
        """Refuse workers that do not repeat a job's values.

        The usual cause is a generator that the code holds, of which each worker gets a copy.
        """
        earlier = self._latest[1] if self._latest else batches[0]
        if (error := batches[-1].error) and not earlier.error:
            raise UnsendableError(f"fails only on workers. {error.details}\nIt works without them")
        if names := differing_outcomes(self._workload.cells[job.cell_index], earlier, batches[-1]):
            raise UnsendableError(
                f"gives other values of {', '.join(names)} on a worker. Take every draw and "
                "random_state from rng, and make any setting inside simulate. If it is a timing, "
                "name it in the method unrepeatable()"
            )
        self._is_checked = True

    def _release_pool(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool, self._count = None, 1
