//! Seeded random queries and changes, compared with PostgreSQL.
//!
//! `DEADPAN_SQL_SEEDS=100..200` runs other seeds than the quick set.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::harness::Pair;

/// The same columns under every kind of key, so that each query meets several plans.
const SCHEMA: [&str; 7] = [
    "CREATE TABLE t0 (a int, b bigint, c smallint, s text)",
    "CREATE TABLE t1 (a int PRIMARY KEY, b bigint, c smallint, s text)",
    "CREATE TABLE t2 (a int, b bigint, c smallint, s text, PRIMARY KEY (b, a))",
    "CREATE INDEX ON t0 (a DESC, s)",
    "CREATE INDEX ON t1 (b NULLS FIRST, c DESC NULLS LAST)",
    "CREATE UNIQUE INDEX ON t2 (c, s)",
    "CREATE INDEX ON t2 (s)",
];

struct Generator {
    rng: ChaCha8Rng,
    /// The tables in scope.
    aliases: Vec<String>,
}

impl Generator {
    fn below(&mut self, n: usize) -> usize {
        self.rng.random_range(0..n)
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.below(choices.len())]
    }

    fn alias(&mut self) -> String {
        let chosen = self.below(self.aliases.len());
        self.aliases[chosen].clone()
    }

    fn constant(&mut self) -> String {
        match self.below(12) {
            0 => "NULL::int".into(),
            n => (n as i32 - 3).to_string(),
        }
    }

    fn string(&mut self) -> &'static str {
        self.pick(&["''", "'a'", "'ab'", "'b'", "NULL"])
    }

    fn column(&mut self) -> String {
        format!("{}.{}", self.alias(), self.pick(&["a", "b", "c"]))
    }

    fn number(&mut self, depth: usize) -> String {
        match self.below(if depth == 0 { 5 } else { 10 }) {
            0 | 1 => self.constant(),
            2..=5 => self.column(),
            6 => format!(
                "({} {} {})",
                self.number(depth - 1),
                self.pick(&["+", "-"]),
                self.number(0)
            ),
            7 => format!("coalesce({}, {})", self.number(depth - 1), self.number(0)),
            8 => format!("CASE WHEN {} THEN {} END", self.condition(depth - 1), self.number(0)),
            _ => self.subquery(depth - 1, |g| {
                format!("{}({})", g.pick(&["min", "max", "count"]), g.own_column())
            }),
        }
    }

    fn own_column(&mut self) -> String {
        format!("q{}.{}", self.aliases.len() - 1, self.pick(&["a", "b", "c"]))
    }

    fn condition(&mut self, depth: usize) -> String {
        let operator = self.pick(&["=", "=", "=", "<", "<=", ">", ">=", "<>"]);
        let not = self.pick(&["", "", "NOT"]);
        match self.below(if depth == 0 { 8 } else { 15 }) {
            0..=3 => format!("{} {operator} {}", self.column(), self.number(depth)),
            4 => format!("{}.s {operator} {}", self.alias(), self.string()),
            5 => format!("{} IS {not} NULL", self.column()),
            6 => format!("{} {not} IN ({}, {})", self.column(), self.constant(), self.number(0)),
            7 => format!(
                "{} {not} BETWEEN {} AND {}",
                self.column(),
                self.number(0),
                self.constant()
            ),
            8..=10 => format!("{} AND {}", self.condition(depth - 1), self.condition(depth - 1)),
            11 => format!("{not} ({} OR {})", self.condition(depth - 1), self.condition(depth - 1)),
            12 => format!("{not} EXISTS {}", self.subquery(depth - 1, |_| "1".into())),
            13 => format!(
                "{} {not} IN {}",
                self.number(0),
                self.subquery(depth - 1, Self::own_column)
            ),
            _ => {
                let (value, quantifier) = (self.number(0), self.pick(&["ANY", "ALL"]));
                format!(
                    "{value} {operator} {quantifier} {}",
                    self.subquery(depth - 1, Self::own_column)
                )
            }
        }
    }

    fn subquery(&mut self, depth: usize, output: fn(&mut Self) -> String) -> String {
        let from = self.table();
        let text = format!("(SELECT {} FROM {from} WHERE {})", output(self), self.condition(depth));
        self.aliases.pop();
        text
    }

    /// Brings one more table into scope.
    fn table(&mut self) -> String {
        let (table, alias) = (self.below(3), format!("q{}", self.aliases.len()));
        self.aliases.push(alias.clone());
        match self.below(12) {
            0 => format!("(SELECT a, 1 AS b, c + 1 AS c, s FROM t{table} WHERE a > 0) {alias}"),
            1 => format!(
                "(SELECT a, count(*) AS b, max(c) AS c, min(s) AS s FROM t{table} GROUP BY a) {alias}"
            ),
            2 => format!("(SELECT * FROM t{table} UNION SELECT * FROM t1 WHERE b < 2) {alias}"),
            _ => format!("t{table} {alias}"),
        }
    }

    fn query(&mut self) -> String {
        let mut from = self.table();
        for _ in 0..self.below(3) {
            let (kind, left) = (self.pick(&["", "", "LEFT", "RIGHT", "FULL"]), self.column());
            from += &format!(" {kind} JOIN {} ON {left} = {}", self.table(), self.own_column());
            if self.below(2) == 0 {
                from += &format!(" AND {}", self.condition(usize::from(kind != "FULL")));
            }
        }
        let rest = format!("FROM {from} WHERE {}", self.condition(2));
        let (first, second) = (self.column(), self.column());
        match self.below(5) {
            0 => format!("SELECT * {rest}"),
            1 => format!("SELECT DISTINCT {first}, {} {rest}", self.number(2)),
            2 => format!("SELECT {first}, count(*), sum({second}) {rest} GROUP BY 1"),
            3 => format!("SELECT {}({first}) {rest}", self.pick(&["min", "max"])),
            _ => {
                let mut order = || self.pick(&["", "DESC", "NULLS FIRST", "DESC NULLS LAST"]);
                format!(
                    "SELECT {first}, {second} {rest} ORDER BY 1 {}, 2 {} LIMIT 4",
                    order(),
                    order()
                )
            }
        }
    }

    fn insert(&mut self) -> String {
        let values = [self.constant(), self.constant(), self.constant(), self.string().into()];
        format!("INSERT INTO t{} VALUES ({})", self.below(3), values.join(", "))
    }

    fn statement(&mut self) -> String {
        self.aliases.clear();
        let kind = self.below(20);
        if kind >= 6 {
            return self.query();
        }
        self.aliases.push("q0".into());
        let table = self.below(3);
        match kind {
            0 => format!(
                "DELETE FROM t{table} q0 WHERE a = {} AND {} RETURNING *",
                self.constant(),
                self.condition(1)
            ),
            // Constants only: whether shifting unique keys collides depends on the order of rows.
            1 => format!(
                "UPDATE t{table} q0 SET a = {} WHERE {}",
                self.constant(),
                self.condition(1)
            ),
            2 => format!(
                "UPDATE t{} q0 SET c = {} WHERE {} RETURNING *",
                table % 2,
                self.number(1),
                self.condition(1)
            ),
            _ => self.insert(),
        }
    }
}

#[test]
fn random_statements_agree() {
    let seeds = std::env::var("DEADPAN_SQL_SEEDS").unwrap_or("0..3".into());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut generator = Generator { rng: ChaCha8Rng::seed_from_u64(seed), aliases: Vec::new() };
        let mut statements = Vec::from(SCHEMA.map(String::from));
        statements.extend((0..60).map(|_| generator.insert()));
        statements.extend((0..400).map(|_| generator.statement()));
        let mut pair = Pair::new();
        for sql in statements {
            if let Some(difference) = pair.compare(&sql, "") {
                panic!("seed {seed}: {difference}");
            }
        }
    }
}
