//! Tables, indexes, constraints and views, and changes to them.
//!
//! Every table has the integers `id`, `u` and `r`. Only the first two are in unique keys, and the
//! last is its one foreign key. The names of generated columns start with `g`.

use super::{
    Generator, Relation,
    expression::{Kind::*, TYPES},
    query::numbered,
};
use crate::harness::Pair;

pub const KEYS: [&str; 2] = ["id", "u"];
pub const TABLES: usize = 4;

/// The tables and the views that PostgreSQL has now.
pub fn relations(pair: &mut Pair) -> (Vec<Relation>, Vec<Relation>) {
    let columns = "SELECT relname, attname, format_type(atttypid, atttypmod) \
        FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid \
        WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'v') \
        AND attnum > 0 AND NOT attisdropped ORDER BY relname, attnum";
    let mut all: Vec<Relation> = Vec::new();
    for row in pair.postgres.query(columns, &[]).unwrap() {
        let (name, ty): (String, &str) = (row.get(0), row.get(2));
        if all.last().is_none_or(|last| last.name != name) {
            all.push(Relation { name, columns: Vec::new() });
        }
        let bare = |ty: &str| ty.split('(').next().unwrap().to_owned();
        let kind = TYPES.iter().find(|known| bare(known.0) == bare(ty)).unwrap().1;
        all.last_mut().unwrap().columns.push((row.get(1), kind));
    }
    all.into_iter().partition(|relation| relation.name.starts_with('t'))
}

impl Generator {
    pub(super) fn schema(&mut self) -> Vec<String> {
        let mut statements = vec!["CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad')".to_owned()];
        for number in 0..TABLES {
            let key = match number {
                0 => "PRIMARY KEY (id)",
                1 => {
                    self.pick(&["PRIMARY KEY (id)", "UNIQUE (id)", "PRIMARY KEY (u), UNIQUE (id)"])
                }
                _ => self.pick(&[
                    "PRIMARY KEY (u, id)",
                    "UNIQUE NULLS NOT DISTINCT (id)",
                    "CHECK (id <> 13)",
                    "PRIMARY KEY (id) DEFERRABLE",
                ]),
            };
            let [id, r] = [(); 2].map(|()| self.pick(&TYPES[..3]).0);
            let others = self.list(0..5, |g, _| g.new_column());
            statements.push(format!(
                "CREATE TABLE t{number} (id {id}, u int, r {r} DEFAULT 1, {others}, {key})"
            ));
            statements.push(format!(
                "CREATE INDEX ON t{number} ({})",
                self.pick(&["r", "r DESC, u", "u"])
            ));
            if number > 0 || self.one_in(2) {
                statements.push(self.foreign_key(&format!("t{number}")));
            }
        }
        statements
    }

    fn new_column(&mut self) -> String {
        let (ty, kind) = self.pick(&TYPES);
        match self.below(10) {
            0 => format!("{} int GENERATED ALWAYS AS (id - r) STORED", self.name("g")),
            1 | 2 => format!("{} {ty} DEFAULT {}", self.name("c"), self.constant(kind)),
            _ => format!("{} {ty}", self.name("c")),
        }
    }

    fn foreign_key(&mut self, table: &str) -> String {
        let parent = if table == "t0" { 0 } else { self.below(2) };
        let actions = ["CASCADE", "CASCADE", "SET NULL", "SET DEFAULT", "NO ACTION", "RESTRICT"];
        let (on_delete, on_update) = (self.pick(&actions), self.pick(&actions));
        let timing = self.pick(&["", "", "DEFERRABLE", "INITIALLY DEFERRED"]);
        format!(
            "ALTER TABLE {table} ADD CONSTRAINT {table}_r FOREIGN KEY (r) REFERENCES t{parent} (id) \
             ON DELETE {on_delete} ON UPDATE {on_update} {timing}"
        )
    }

    pub(super) fn definition(&mut self) -> String {
        let table = self.table();
        let (name, (column, kind)) = (table.name.clone(), self.pick(&table.columns[2..]));
        // The last of the three that must stay stands in for a column that is not there.
        let removable = if column == "r" { "nothing" } else { &column };
        let change = match self.below(18) {
            0..=4 => return self.index(&table),
            5 => {
                let kinds = [vec![Integer], self.kinds()].concat();
                let view = numbered(self.name("v"), &kinds);
                return format!("CREATE VIEW {} AS {}", view.heading(), self.query(&kinds, 1));
            }
            6 => return self.foreign_key(&name),
            7 => format!("DROP CONSTRAINT {name}_r"),
            8 | 9 => format!("ADD {}", self.new_column()),
            10 => format!("DROP {removable} CASCADE"),
            11 => format!("RENAME {removable} TO {}", self.name(&column[..1])),
            12 => {
                let types: Vec<_> = TYPES.iter().filter(|ty| ty.1 == kind).collect();
                format!("ALTER {column} TYPE {}", self.pick(&types).0)
            }
            13 => format!("ALTER {removable} TYPE text USING left({removable}::text, 4)"),
            14 if !column.starts_with('g') => {
                format!("ALTER {column} SET DEFAULT {}", self.constant(kind))
            }
            15 => format!("ALTER {column} {} NOT NULL", self.pick(&["SET", "DROP"])),
            16 => format!(
                "ADD CHECK ({column} <> {}){}",
                self.constant(kind),
                self.pick(&["", " NOT VALID"])
            ),
            _ => format!(
                "ADD {}",
                self.pick(&[
                    "UNIQUE (u)",
                    "PRIMARY KEY (id, u)",
                    "UNIQUE (id, u) INITIALLY DEFERRED"
                ])
            ),
        };
        format!("ALTER TABLE {name} {change}")
    }

    fn index(&mut self, table: &Relation) -> String {
        if self.one_in(6) {
            return format!("CREATE UNIQUE INDEX ON {} (abs(u)) WHERE u > 2", table.name);
        }
        let key = |g: &mut Self| match g.pick(&table.columns) {
            (name, Integer) if g.one_in(4) => format!("abs({name})"),
            (name, _) => name,
        };
        let keys: Vec<_> = (0..=self.below(2)).map(|_| key(self)).collect();
        let (column, kind) = self.pick(&table.columns);
        let predicate = match self.below(6) {
            0 => format!(" WHERE {column} IS NOT NULL"),
            1 => format!(" WHERE {column} {} {}", self.comparison(), self.constant(kind)),
            _ => String::new(),
        };
        format!("CREATE INDEX ON {} ({}){predicate}", table.name, self.order(keys))
    }
}
