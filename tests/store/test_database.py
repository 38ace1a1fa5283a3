import sqlite3
from contextlib import closing

import pytest
from alembic import command, config
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import event
from sqlmodel import SQLModel, create_engine, select

from filingloop.schemas.errors import BadInput
from filingloop.store.database import MIGRATIONS, Database, add_missing, insert_missing
from filingloop.store.tables import Batch, Stage, State, StoredAnswer, Unit
from filingloop.store.units import MOST_ATTEMPTS, Lease, LeaseLost, Units, new_unit


@pytest.fixture
def at_once(monkeypatch):
    """No pause after a failed attempt."""
    monkeypatch.setattr("filingloop.store.units.PAUSES", {1: 0.0})


def with_units(folder, count):
    database = Database(folder / "test.db")
    with database.writing() as session:
        add_missing(session, [Batch(id="b", submitted=0, models="", parser="", filings=count, cells=count)])
        add_missing(
            session,
            [Unit(owner="b", stage=Stage.ANSWER, content=str(n), questions=[0], cells=1, size=1) for n in range(count)],
        )
    return database, Units(database)


def rows(database, kind):
    with database.reading() as session:
        return session.exec(select(kind)).all()


def finish(units, lease, bundle):
    with units.finishing(lease) as session:
        session.add_all(StoredAnswer(content=unit.content, question_key="q", answer=lease.id) for unit in bundle)


def test_the_migrations_build_the_tables_that_the_models_describe(tmp_path):
    with Database(tmp_path / "test.db").engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_a_workspace_of_the_first_version_keeps_its_units_and_answers(tmp_path):
    with create_engine(f"sqlite:///{tmp_path}/test.db").begin() as connection:
        first = config.Config(attributes={"connection": connection})
        first.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(first, "0001")
        for statement in (
            "INSERT INTO batch VALUES ('b', 0, '', '', 1, 1)",
            "INSERT INTO unit VALUES (1, 'b', 'answer', 'c', 'ready', '', '', '[0]', 1, 1, 0, 0, NULL)",
            """INSERT INTO answer VALUES ('c', 'q', '{"status": "no_answer", "confidence": 0.75}')""",
        ):
            connection.exec_driver_sql(statement)
    database = Database(tmp_path / "test.db")
    assert [unit.owner for unit in Units(database).claim(Stage.ANSWER, Lease("l", "w", 60), 1)] == ["b"]
    assert [(each.chance, each.leads) for each in rows(database, StoredAnswer)] == [(0.25, "[]")]


def test_a_newer_database_is_refused(tmp_path):
    Database(tmp_path / "test.db")
    with closing(sqlite3.connect(tmp_path / "test.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(BadInput, match="newer filingloop"):
        Database(tmp_path / "test.db")


def test_a_worker_that_wakes_after_its_lease_stores_nothing(tmp_path, at_once):
    database, units = with_units(tmp_path, 1)
    late, fresh = Lease("late", "w1", -1), Lease("fresh", "w2", 60)
    bundle = units.claim(Stage.ANSWER, late, 10)
    units.expire()
    units.claim(Stage.ANSWER, fresh, 10)
    with pytest.raises(LeaseLost):
        finish(units, late, bundle)
    finish(units, fresh, bundle)
    assert [row.answer for row in rows(database, StoredAnswer)] == ["fresh"]


def test_results_and_done_commit_together(tmp_path):
    database, units = with_units(tmp_path, 1)
    lease = Lease("l", "w", 60)
    units.claim(Stage.ANSWER, lease, 10)
    with pytest.raises(OSError, match="disk"), units.finishing(lease) as session:
        add_missing(session, [StoredAnswer(content="0", question_key="q", answer="")])
        raise OSError("the disk is full")
    assert (rows(database, StoredAnswer), rows(database, Unit)[0].state) == ([], State.RUNNING)


def test_a_failing_bundle_is_split_until_the_bad_unit_is_set_aside(tmp_path, at_once):
    database, units = with_units(tmp_path, 3)
    for number in range(10):
        lease = Lease(str(number), "w", 60)
        bundle = units.claim(Stage.ANSWER, lease, 10)
        if any(unit.content == "1" for unit in bundle):
            units.fail("w", "it crashed", message=lease.id)
        elif bundle:
            finish(units, lease, bundle)
    assert [(unit.state, unit.error) for unit in rows(database, Unit)] == [
        (State.DONE, ""),
        (State.FAILED, "it crashed"),
        (State.DONE, ""),
    ]
    assert rows(database, Unit)[1].attempts == MOST_ATTEMPTS


def test_a_failure_is_followed_by_a_pause_and_an_outage_costs_no_attempt(tmp_path):
    database, units = with_units(tmp_path, 2)
    crashed, cut_off = Lease("one", "w1", 60), Lease("two", "w2", 60)
    for lease in (crashed, cut_off):
        units.claim(Stage.ANSWER, lease, 1)
    units.fail("w1", "it crashed")
    units.postpone(cut_off, "the disk is full")
    assert not units.is_due(Stage.ANSWER)
    assert [(unit.state, unit.attempts) for unit in rows(database, Unit)] == [(State.READY, 1), (State.READY, 0)]


def test_a_small_batch_takes_turns_with_a_huge_one_and_a_cancelled_one_stores_nothing(tmp_path):
    database, units = with_units(tmp_path, 500)
    with database.writing() as session:
        add_missing(
            session, [Unit(owner=name, stage=Stage.ANSWER, content="", questions=[], cells=1, size=9) for name in "acc"]
        )
    leases = [Lease(f"lease{number}", "w", 60) for number in range(6)]
    assert "".join(units.claim(Stage.ANSWER, lease, 10)[0].owner for lease in leases) == "abcbcb"
    assert units.cancel("b") == 500
    with pytest.raises(LeaseLost):
        finish(units, leases[1], [])


@pytest.mark.parametrize("only", [None, "b"])
def test_a_claim_sorts_nothing_and_so_costs_the_same_in_any_batch(tmp_path, only):
    (database, _), plans = with_units(tmp_path, 3), []

    @event.listens_for(database.engine, "before_cursor_execute")
    def explain(connection, cursor, statement, values, *_):
        if statement.startswith("SELECT") and "unit.state =" in statement:
            plans.extend(row[-1] for row in cursor.execute(f"EXPLAIN QUERY PLAN {statement}", values).fetchall())

    units = Units(database, only)
    assert units.is_due(Stage.ANSWER) and units.claim(Stage.ANSWER, Lease("l", "w", 60), 2)
    assert len(plans) == 3 and all("INDEX unit_by_state" in step for step in plans), plans


def test_jobs_go_in_the_order_in_which_they_were_queued(tmp_path):
    database, units = with_units(tmp_path, 0)
    with database.writing() as session:
        insert_missing(session, Unit, [new_unit(name, Stage.TRAIN, "", 1, 1, []) for name in "cab"])
    assert [units.claim(Stage.TRAIN, Lease(name, "w", 60), 1)[0].owner for name in "xyz"] == list("cab")


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(["claim", "finish", "stop", "renew"]), st.integers(0, 2)), max_size=25))
def test_each_unit_is_stored_once_however_workers_repeat_and_stop(tmp_path_factory, steps):
    database, units = with_units(tmp_path_factory.mktemp("units"), 5)
    leases = [Lease(f"lease{number}", f"worker{number}", 60) for number in range(3)]
    held = {}
    drain = [("stop", number) for number in range(3)] + [("claim", 0), ("finish", 0)] * 5
    for step, number in steps + drain:
        lease = leases[number]
        if step == "claim" and not units.renew(lease) and (bundle := units.claim(Stage.ANSWER, lease, 2)):
            held[number] = bundle
        elif step == "finish":
            try:
                finish(units, lease, held.get(number, []))
            except LeaseLost:
                continue
        elif step == "stop":
            units.hand_back(lease.worker)
        else:
            units.renew(lease)
    assert sorted(row.content for row in rows(database, StoredAnswer)) == list("01234")
    assert {(unit.state, unit.attempts) for unit in rows(database, Unit)} == {(State.DONE, 1)}
