"""What only PostgreSQL and Redis can get wrong."""

from contextlib import closing
from types import SimpleNamespace

import psycopg
import pytest
from sqlalchemy import text

from app.service import rate_limit
from app.service.recommender import Recommender
from storage import catalogue, log, tables
from storage.copying import copy_database
from storage.database import Database
from storage.records import Event
from storage.redis_store import LIST_SECONDS
from tests.backends.programs import free_port
from tests.service import samples

pytestmark = pytest.mark.slow

LISTS = "hyperbundle:lists:*"


@pytest.fixture
def database_url(postgres_server):
    return postgres_server.new_database()


@pytest.fixture(autouse=True)
def _patient_redis(monkeypatch):
    monkeypatch.setattr("storage.redis_store._TIMEOUT_SECONDS", 30)  # the machine may be busy


def test_a_list_ranked_by_one_replica_is_reused_by_another(trained, new_service, monkeypatch):
    other, first = new_service(), trained.answer("u0-0")
    with monkeypatch.context() as patch:
        patch.delattr(Recommender, "for_user")
        second = other.answer("u0-0")
    assert second | {"request_id": first["request_id"]} == first != second
    bought = trained.top("u0-0")[0]
    trained.buy("u0-0", bought)
    assert bought not in other.top("u0-0")


def test_entries_expire_and_an_erased_users_go_at_once(trained, redis):
    for user in ("u0-0", "u0-1", "u0-2"):
        trained.top(user)
    trained.ok("POST", "/users/u0-0/merge", {"user_id": "u0-1"})
    trained.ok("DELETE", "/users/u0-0")
    [key] = redis.keys(LISTS)
    assert b'"u0-2"' in redis.hvals(key)[0]
    assert 0 < redis.ttl(key) <= LIST_SECONDS


def test_replicas_share_one_rate_limit(new_service, monkeypatch):
    monkeypatch.setattr(rate_limit, "time", SimpleNamespace(time=lambda: 60))
    replicas = [new_service(rate_limit=3) for _ in range(2)]
    statuses = [replica.get("/popular/bundles").status_code for replica in replicas * 3]
    assert statuses == [200, 200, 200, 429, 429, 429]


def test_with_redis_down_answers_are_right_and_it_is_tried_once(trained, new_service, monkeypatch):
    replica = new_service(redis_url=f"redis://127.0.0.1:{free_port()}", rate_limit=1000)
    assert replica.top("u0-0") == trained.top("u0-0")
    monkeypatch.delattr("redis.Redis.pipeline")
    assert replica.top("u0-1", k=3) != []
    assert samples(replica.get("/metrics"))["hyperbundle_redis_up"] == 0


def test_a_restore_under_running_replicas_leaves_no_stale_cache(trained, database_url, tmp_path):
    """The same revisions come round again, for other events and another catalogue."""
    first, second, third, fourth = trained.top("u0-0", k=4)

    def change(database, bought, hidden):
        with database.write() as connection:
            log.append(connection, [Event("u0-0", "bundle", bought)])
            catalogue.patch(connection, "bundle", {hidden: {"available": False}})

    with closing(Database(f"sqlite:///{tmp_path / 'backup.db'}")) as backup:
        with trained.database.read() as source, backup.write() as target:
            copy_database(source, target)
        change(trained.database, first, second)
        assert {third, fourth} <= set(trained.top("u0-0"))
        with trained.database.engine.begin() as connection:
            tables.metadata.drop_all(connection)
            connection.execute(text("DROP TABLE alembic_version"))
        with closing(Database(database_url)) as restored:
            with backup.read() as source, restored.write() as target:
                copy_database(source, target)
            change(restored, third, fourth)
    assert set(trained.top("u0-0")) & {first, second, third, fourth} == {first, second}


def test_connections_that_went_stale_in_a_restart_cause_no_error(trained, postgres_server):
    before = trained.top("u0-0")
    postgres_server.control("restart", "-m", "fast")
    assert trained.get("/readyz").status_code == 200
    assert trained.top("u0-0") == before
    assert trained.buy("u0-0", before[0])["accepted"] == 1


def test_a_slow_statement_is_not_taken_for_an_outage(database):
    with database.read() as connection:
        assert connection.scalar(text("SELECT 7 FROM pg_sleep(2.5)")) == 7


def test_a_locked_table_gives_a_503_and_not_a_hang(service, database_url):
    with psycopg.connect(database_url) as connection:
        connection.execute("LOCK TABLE state")
        assert service.get("/readyz").status_code == 503
    assert service.get("/readyz").status_code == 200


def test_only_a_transaction_that_holds_the_write_lock_may_not_idle(database):
    limit = text("SHOW idle_in_transaction_session_timeout")
    with database.write() as connection:
        assert connection.scalar(limit) == "30s"
    with database.read() as connection:
        assert connection.scalar(limit) == "0"
