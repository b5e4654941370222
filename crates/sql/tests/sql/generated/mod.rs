//! Seeded random definitions, queries and changes, compared with PostgreSQL.
//!
//! `DEADPAN_SQL_SEEDS=100..200` runs other seeds than the quick set. Add `-- --nocapture` to see
//! the figures. The statements that led to a difference are left in a file.
//!
//! Nothing that is generated depends on the order in which rows are stored or read, except which of
//! two bad rows a statement trips over first.

mod change;
mod definition;
mod expression;
mod query;

use std::{collections::BTreeMap, ops::Range, path::Path};

use expression::Kind;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::harness::{Outcome, Pair, difference};

const STATEMENTS: usize = 500;

/// A table or view, or a FROM item under its alias.
#[derive(Clone)]
struct Relation {
    name: String,
    columns: Vec<(String, Kind)>,
}

struct Generator {
    rng: ChaCha8Rng,
    tables: Vec<Relation>,
    /// Views, and the WITH queries in scope.
    views: Vec<Relation>,
    /// The FROM items in scope, innermost last.
    scope: Vec<Relation>,
    names: usize,
    /// Whether a transaction block is open, and whether it has failed.
    block: Option<bool>,
}

impl Generator {
    fn below(&mut self, n: usize) -> usize {
        self.rng.random_range(0..n)
    }

    fn one_in(&mut self, n: usize) -> bool {
        self.below(n) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn table(&mut self) -> Relation {
        let chosen = self.below(self.tables.len());
        self.tables[chosen].clone()
    }

    /// Joins with commas what each item gives.
    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut text: impl FnMut(&mut Self, T) -> String,
    ) -> String {
        items.into_iter().map(|item| text(self, item)).collect::<Vec<_>>().join(", ")
    }

    /// What `work` brings into scope leaves it again.
    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (scope, views) = (self.scope.len(), self.views.len());
        let result = work(self);
        self.scope.truncate(scope);
        self.views.truncate(views);
        result
    }

    fn statement(&mut self) -> String {
        match (self.block, self.below(100)) {
            (Some(true), _) => {
                self.pick(&["ROLLBACK TO a", "ROLLBACK TO a", "ROLLBACK TO b", "COMMIT"]).into()
            }
            (None, ..4) => "BEGIN; SAVEPOINT a".into(),
            (Some(_), ..15) => self.in_block().into(),
            (_, ..25) => self.scoped(Self::insert),
            (_, ..45) => self.scoped(Self::change),
            (None, ..50) => self.scoped(Self::definition),
            // PostgreSQL also counts as pending some checks that cannot fail.
            (_, ..50) => {
                format!("SET CONSTRAINTS ALL IMMEDIATE; {}", self.scoped(Self::definition))
            }
            (_, ..54) => format!("TABLE {}", self.table().name),
            _ => {
                let kinds = self.kinds();
                self.query(&kinds, 2)
            }
        }
    }

    fn in_block(&mut self) -> &'static str {
        let savepoints = ["SAVEPOINT a", "SAVEPOINT b", "ROLLBACK TO a", "RELEASE b"];
        let timing = ["SET CONSTRAINTS ALL DEFERRED", "SET CONSTRAINTS ALL IMMEDIATE"];
        self.pick(&[&savepoints[..], &timing, &["COMMIT", "COMMIT", "ROLLBACK"]].concat())
    }

    /// Follows what the statement did on PostgreSQL.
    fn observe(&mut self, sql: &str, failed: bool, pair: &mut Pair) {
        self.block = match sql {
            "COMMIT" | "ROLLBACK" => None,
            _ if sql.starts_with("BEGIN") => Some(false),
            _ => self.block.map(|_| failed),
        };
        let redefines = ["CREATE", "ALTER", "DROP", "ROLLBACK", "COMMIT"];
        if self.block != Some(true) && redefines.iter().any(|verb| sql.contains(verb)) {
            (self.tables, self.views) = definition::relations(pair);
        }
    }
}

/// How many statements had each outcome on PostgreSQL.
type Tally = BTreeMap<String, usize>;

/// Returns the first difference. Deadpan gets each statement through `tamper`.
fn run(seed: u64, tamper: impl Fn(&str) -> String, tally: &mut Tally) -> Option<String> {
    let (tables, views, scope) = Default::default();
    let rng = ChaCha8Rng::seed_from_u64(seed);
    let mut generator = Generator { rng, tables, views, scope, names: 0, block: None };
    let (mut pair, mut history) = (Pair::new(), String::new());
    let mut schema = generator.schema().into_iter();
    let mut unfilled = 0..definition::TABLES;
    for _ in 0..STATEMENTS {
        let sql = schema.next().or_else(|| unfilled.next().map(|table| generator.fill(table)));
        let sql = sql.unwrap_or_else(|| generator.statement());
        history += &format!("{sql};\n");
        let outcomes = pair.outcomes(&tamper(&sql), &sql, "");
        let is_bad_row = |outcome: &Outcome| {
            outcome.as_ref().is_err_and(|(code, _)| ["21", "22", "23", "55"].contains(&&code[..2]))
        };
        if let Some(difference) =
            difference(&sql, &outcomes).filter(|_| !outcomes.iter().all(is_bad_row))
        {
            let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("seed-{seed}.sql"));
            std::fs::write(&file, history).unwrap();
            return Some(format!("seed {seed}, in {}:\n{difference}", file.display()));
        }
        let outcome = match &outcomes[1] {
            Ok(answer) if answer.count > 0 => "rows",
            Ok(_) => "none",
            Err((code, _)) => code,
        };
        *tally.entry(outcome.into()).or_default() += 1;
        generator.observe(&sql, outcomes[1].is_err(), &mut pair);
    }
    None
}

fn seeds() -> Range<u64> {
    let seeds = std::env::var("DEADPAN_SQL_SEEDS").unwrap_or("0..6".into());
    let (first, end) = seeds.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn random_statements_agree() {
    let mut tally = Tally::new();
    let differences: Vec<_> =
        seeds().filter_map(|seed| run(seed, str::to_owned, &mut tally)).collect();
    let total: usize = tally.values().sum();
    println!("{total} statements agree: {tally:?}");
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(tally["rows"] > total / 3, "too few statements find or change rows");
    assert!(!tally.contains_key("42601"), "some statements are not SQL");
}

#[test]
fn a_database_with_a_planted_fault_is_caught() {
    let faults = [
        ("ON DELETE SET", "ON DELETE CASCADE --"),
        ("ROLLBACK TO a", "SAVEPOINT a"),
        ("1 PRECEDING", "2 PRECEDING"),
        ("LEFT JOIN", "JOIN"),
    ];
    let check = |(right, wrong)| {
        let caught = |seed| run(seed, |sql| sql.replace(right, wrong), &mut Tally::new());
        assert!((1000..1010).find_map(caught).is_some(), "{right}");
    };
    std::thread::scope(|scope| faults.map(|fault| _ = scope.spawn(move || check(fault))));
}
