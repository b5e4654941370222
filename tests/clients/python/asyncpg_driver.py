"""asyncpg against the server at the URL that is the only argument."""

import asyncio
import datetime as dt
import io
import sys
import uuid
from decimal import Decimal

import asyncpg

VISIT = (
    1,
    "Zoë",
    Decimal("12.50"),
    dt.datetime.fromisoformat("2024-03-31 01:30:00+00:00"),
    dt.timedelta(hours=1),
    uuid.UUID(int=7),
    [60, None],
    '{"a": 1}',
    "tense",
    ["calm", "tense"],
)


async def raises(error, awaitable):
    try:
        await awaitable
    except error as caught:
        return caught
    raise AssertionError(f"no {error.__name__}")


async def values(connection):
    """The driver looks the enum and the arrays up in pg_catalog, with a recursive query."""
    await connection.execute("""
        CREATE TYPE asyncpg_mood AS ENUM ('calm', 'tense');
        CREATE TABLE asyncpg_visits (
            id int PRIMARY KEY, name text, cost numeric(8, 2), at timestamptz, length interval,
            token uuid, pulses int[], notes jsonb, mood asyncpg_mood, moods asyncpg_mood[])""")
    insert = await connection.prepare(
        "INSERT INTO asyncpg_visits VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING *"
    )
    assert insert.get_parameters()[8].name == "asyncpg_mood"
    assert tuple(await insert.fetchrow(*VISIT)) == VISIT
    error = await raises(asyncpg.UniqueViolationError, insert.fetchrow(*VISIT))
    assert error.constraint_name == "asyncpg_visits_pkey"
    assert await connection.fetchval("SELECT (1, 'a'::text)") == (1, "a")


async def bulk(connection):
    await connection.executemany("INSERT INTO asyncpg_visits (id) VALUES ($1)", [(n,) for n in range(2, 100)])
    records = [(n, *VISIT[1:]) for n in range(100, 2000)]
    assert await connection.copy_records_to_table("asyncpg_visits", records=records) == "COPY 1900"
    output = io.BytesIO()
    query = "SELECT id, cost FROM asyncpg_visits WHERE id = $1"
    await connection.copy_from_query(query, 100, output=output, format="csv")
    assert output.getvalue() == b"100,12.50\n"


async def cursors(connection):
    async with connection.transaction(isolation="repeatable_read", readonly=True):
        query = "SELECT id FROM asyncpg_visits ORDER BY id"
        assert [row["id"] async for row in connection.cursor(query)] == list(range(1, 2000))
        cursor = await connection.cursor(query)
        assert await cursor.forward(10) == 10
        assert [row["id"] for row in await cursor.fetch(2)] == [11, 12]


async def changed_schema(connection):
    """The driver prepares its cached statement again when the server refuses it."""
    query = "SELECT * FROM asyncpg_visits WHERE id = 1"
    assert len(await connection.fetchrow(query)) == 10
    await connection.execute("ALTER TABLE asyncpg_visits DROP COLUMN moods")
    assert len(await connection.fetchrow(query)) == 9


async def main():
    # The pool resets each connection that is given back.
    async with asyncpg.create_pool(sys.argv[1], min_size=2, max_size=4) as pool:
        for check in [values, bulk, cursors, changed_schema]:
            async with pool.acquire() as connection:
                await check(connection)
        await raises(asyncio.TimeoutError, pool.fetchval("SELECT pg_sleep(60)", timeout=0.2))
        assert await asyncio.gather(*(pool.fetchval("SELECT $1::int", n) for n in range(20))) == list(range(20))


asyncio.run(main())
