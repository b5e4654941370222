// node-postgres against the server at the URL that is the only argument.
import assert from "node:assert/strict";
import pg from "pg";
import Cursor from "pg-cursor";

const pool = new pg.Pool({ connectionString: process.argv[2], max: 4 });
const rows = async (text, values) => (await pool.query(text, values)).rows;

await pool.query(`
  CREATE TYPE node_mood AS ENUM ('calm', 'tense');
  CREATE TABLE node_visits (
    id serial PRIMARY KEY, name text NOT NULL UNIQUE, cost numeric(8, 2), at timestamptz,
    tags text[], notes jsonb, scan bytea, mood node_mood, weight float8, seen boolean)`);

const visit = {
  name: "Zoë 'Z' \\",
  cost: "12.50",
  at: new Date("2024-03-31T01:30:00.123Z"),
  tags: ["a,b", null, '"c"'],
  notes: { pulse: [60, 72], ok: true },
  scan: Buffer.from([0, 1, 255]),
  mood: "tense",
  weight: 70.25,
  seen: false,
};
const insert = `INSERT INTO node_visits (${Object.keys(visit)})
  VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING *`;
assert.deepEqual(await rows(insert, Object.values(visit)), [{ id: 1, ...visit }]);
await assert.rejects(pool.query(insert, Object.values(visit)), {
  code: "23505",
  constraint: "node_visits_name_key",
  table: "node_visits",
});

const named = (n) => ({
  name: "add",
  text: "INSERT INTO node_visits (name) VALUES ('visit ' || $1::int)",
  values: [n],
});
await Promise.all(Array.from({ length: 50 }, (_, n) => pool.query(named(n))));
assert.deepEqual(await rows("SELECT count(*) FROM node_visits"), [{ count: "51" }]);
assert.deepEqual(
  await rows("SELECT name FROM node_visits WHERE name = ANY($1) ORDER BY 1", [["visit 7", "visit 3"]]),
  [{ name: "visit 3" }, { name: "visit 7" }],
);

const client = await pool.connect();
await client.query("BEGIN");
assert.equal((await client.query("DELETE FROM node_visits WHERE cost IS NULL")).rowCount, 50);
await client.query("ROLLBACK");
const cursor = client.query(new Cursor("SELECT id FROM node_visits WHERE id > $1", [0]));
const pages = [await cursor.read(30), await cursor.read(30), await cursor.read(30)];
assert.deepEqual(pages.map((page) => page.length), [30, 21, 0]);
await cursor.close();
const results = await client.query("SELECT 1 AS a; SET statement_timeout = 50; SHOW statement_timeout");
assert.deepEqual(results.map((result) => result.command), ["SELECT", "SET", "SHOW"]);
await assert.rejects(client.query("SELECT pg_sleep(60)"), { code: "57014" });
client.release();
await pool.end();
