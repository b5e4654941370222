"""psycopg 3 against the server at the URL that is the only argument."""

import datetime as dt
import enum
import sys
import threading
import uuid
from decimal import Decimal

import psycopg
from psycopg import errors
from psycopg.types.enum import EnumInfo, register_enum
from psycopg.types.json import Jsonb

Mood = enum.Enum("Mood", ["calm", "tense"])

VALUES = {
    "smallint": -32768,
    "bigint": 2**63 - 1,
    "float8": 0.1,
    "numeric": Decimal("-12345678901234567890.0500"),
    "text": "Zoë\t'\\",
    "bytea": b"\x00\xff",
    "boolean": True,
    "date": dt.date(2024, 2, 29),
    "time": dt.time(23, 59, 59, 999999),
    "timestamp": dt.datetime.fromisoformat("1969-12-31 23:59:59.000001"),
    "timestamptz": dt.datetime.fromisoformat("2024-03-31 01:30:00+02:00"),
    "interval": dt.timedelta(days=-3, microseconds=7),
    "uuid": uuid.UUID(int=7),
    "int[]": [[1, None], [3, 4]],
    "text[]": ["a,b", "", None],
    "psycopg_mood": Mood.tense,
}


def raises(error, action):
    try:
        action()
    except error as caught:
        return caught
    raise AssertionError(f"no {error.__name__}")


def values_round_trip(connection):
    connection.execute("CREATE TYPE psycopg_mood AS ENUM ('calm', 'tense')")
    register_enum(EnumInfo.fetch(connection, "psycopg_mood"), connection, Mood)
    for placeholder, binary in [("%t", False), ("%b", True)]:
        for name, value in VALUES.items():
            sql = f"SELECT {placeholder}::{name}"
            assert connection.execute(sql, [value], binary=binary).fetchone() == (value,), name
        document = {"a": [1, None, "é"]}
        sql = f"SELECT {placeholder} -> 'a'"
        assert connection.execute(sql, [Jsonb(document)], binary=binary).fetchone() == (document["a"],)


def pipeline(connection):
    connection.execute("CREATE TABLE psycopg_rows (id int PRIMARY KEY, name text)")
    insert = "INSERT INTO psycopg_rows VALUES (%s, %s) RETURNING id"
    with connection.pipeline():
        cursors = [connection.execute(insert, [n, f"row {n}"]) for n in range(50)]
    assert [cursor.fetchone()[0] for cursor in cursors] == list(range(50))

    def with_a_duplicate():
        connection.cursor().executemany(insert, [(50, "lost"), (0, "duplicate"), (51, "skipped")])

    assert raises(errors.UniqueViolation, with_a_duplicate).diag.constraint_name == "psycopg_rows_pkey"
    assert connection.execute("SELECT count(*) FROM psycopg_rows").fetchone() == (50,)


def copy(connection):
    for options, first in [("", 1000), ("(FORMAT binary)", 4000)]:
        rows = [(n, None if n % 7 == 0 else f"tab\t{n}") for n in range(first, first + 3000)]
        with connection.cursor().copy(f"COPY psycopg_rows FROM STDIN {options}") as stream:
            stream.set_types(["int4", "text"])
            for row in rows:
                stream.write_row(row)
        query = f"SELECT * FROM psycopg_rows WHERE id >= {first} ORDER BY id"
        with connection.cursor().copy(f"COPY ({query}) TO STDOUT {options}") as stream:
            stream.set_types(["int4", "text"])
            assert list(stream.rows()) == rows


def named_cursors(connection):
    query = "SELECT id FROM psycopg_rows WHERE id >= %s ORDER BY id"
    with connection.transaction(), connection.cursor("forward", binary=True) as cursor:
        cursor.execute(query, [1000])
        connection.execute("DELETE FROM psycopg_rows WHERE id >= 5000")
        assert cursor.description[0].name == "id"
        assert [row[0] for row in cursor] == list(range(1000, 7000))
    with connection.cursor("kept", scrollable=True, withhold=True) as cursor:
        cursor.execute(query, [1000])
        cursor.scroll(3000)
        cursor.scroll(-10)
        assert cursor.fetchmany(2) == [(3990,), (3991,)]


def transactions(connection):
    def nested_failure():
        with connection.transaction():
            connection.execute("DELETE FROM psycopg_rows")
            connection.execute("SELECT 1 / 0")

    with connection.transaction():
        # The driver prepares what it runs often, and deallocates it at a rollback.
        for n in range(10):
            connection.execute("UPDATE psycopg_rows SET name = 'kept' WHERE id = %s", [n])
        raises(errors.DivisionByZero, nested_failure)
    assert connection.execute("SELECT count(*) FROM psycopg_rows WHERE name = 'kept'").fetchone() == (10,)


def cancel(connection):
    done = threading.Event()

    def keep_cancelling():
        while not done.wait(0.1):
            connection.cancel()

    thread = threading.Thread(target=keep_cancelling)
    thread.start()
    runaway = "SELECT count(*) FROM generate_series(1, 100000) a, generate_series(1, 100000) b WHERE a + b = 0"
    raises(errors.QueryCanceled, lambda: connection.execute(runaway))
    done.set()
    thread.join()
    assert connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,)


with psycopg.connect(sys.argv[1], autocommit=True) as opened:
    for check in [values_round_trip, pipeline, copy, named_cursors, transactions, cancel]:
        check(opened)
