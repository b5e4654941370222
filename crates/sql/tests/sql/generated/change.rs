//! INSERT, UPDATE, DELETE and MERGE.
//!
//! PostgreSQL checks a unique key row by row, so a key's columns are only given constants.

use super::{
    Generator, Relation,
    definition::KEYS,
    expression::Kind::{self, *},
    query::numbered,
};

impl Generator {
    /// Brings a table into scope.
    fn target(&mut self) -> (String, Relation) {
        let (table, alias) = (self.table(), self.name("q"));
        let text = format!("{} AS {alias}", table.name);
        (text, self.scope.push_mut(Relation { name: alias, ..table }).clone())
    }

    /// Keeps stored values from growing without end.
    fn bounded(kind: Kind, value: String) -> String {
        match kind {
            Integer | Numeric => format!("({value}) % 12"),
            Text => format!("left({value}, 4)"),
            List => format!("({value})[:3]"),
            _ => value,
        }
    }

    fn given(&mut self, (name, kind): &(String, Kind)) -> String {
        match name.as_str() {
            _ if self.one_in(20) => "DEFAULT".into(),
            "id" | "u" => self.below(24).to_string(),
            "r" if self.one_in(4) => "NULL".into(),
            _ => self.constant(*kind),
        }
    }

    /// Rows that meet any of the first constraints.
    pub(super) fn fill(&mut self, table: usize) -> String {
        let table = self.tables[table].clone().writable();
        let rows = self.list(0..12, |g, id| {
            let others = g.list(&table.columns[3..], |g, column| g.constant(column.1));
            format!("({id}, {}, nullif({}, 0), {others})", (5 * id + 3) % 16, g.below(9))
        });
        format!("INSERT INTO {} ({}) VALUES {rows}", table.name, table.names())
    }

    fn returning(&mut self) -> String {
        let kinds = self.kinds();
        match self.below(3) {
            0 => String::new(),
            1 => format!(" RETURNING {}.*", self.scope[0].name),
            _ => format!(" RETURNING {}", self.values(&kinds, 0)),
        }
    }

    pub(super) fn insert(&mut self) -> String {
        let (target, table) = self.target();
        let table = table.writable();
        let rows = if self.one_in(6) {
            let kinds: Vec<_> = table.columns.iter().map(|column| column.1).collect();
            let outer = std::mem::take(&mut self.scope);
            let item = self.derived(&kinds, 0);
            self.scope = outer;
            let values =
                self.list(kinds.iter().enumerate(), |_, (i, &k)| Self::bounded(k, format!("x{i}")));
            format!(
                "(SELECT {values} FROM {item} ORDER BY {} LIMIT 3)",
                self.order(1..=kinds.len())
            )
        } else {
            let count = self.pick(&[1, 1, 1, 2, 3]);
            let row = |g: &mut Self, _| format!("({})", g.list(&table.columns, Self::given));
            format!("VALUES {}", self.list(0..count, row))
        };
        let conflict = self.scoped(|g| g.on_conflict(&table));
        format!("INSERT INTO {target} ({}) {rows}{conflict}{}", table.names(), self.returning())
    }

    fn on_conflict(&mut self, table: &Relation) -> String {
        let arbiter = self.pick(&[
            "(id)",
            "(id)",
            "(id)",
            "(id)",
            "(id)",
            "(u)",
            "(id, u)",
            "(abs(u)) WHERE u > 3",
        ]);
        self.scope.push(Relation { name: "excluded".into(), ..table.clone() });
        match self.below(10) {
            0..=2 => " ON CONFLICT DO NOTHING".into(),
            3 => format!(" ON CONFLICT {arbiter} DO NOTHING"),
            4 | 5 => format!(" ON CONFLICT {arbiter} DO UPDATE SET {}", self.assignments(table, 0)),
            6 => {
                let (assignments, condition) = (self.assignments(table, 1), self.condition(1));
                format!(" ON CONFLICT {arbiter} DO UPDATE SET {assignments} WHERE {condition}")
            }
            _ => String::new(),
        }
    }

    fn assignments(&mut self, table: &Relation, depth: usize) -> String {
        let column @ (name, kind) = &self.pick(&table.columns);
        let (other, other_kind) = self.pick(&table.columns);
        match self.below(6) {
            _ if KEYS.contains(&name.as_str()) => format!("{name} = {}", self.given(column)),
            0 if other != *name && !KEYS.contains(&other.as_str()) => {
                let values =
                    [Self::bounded(*kind, "x0".into()), Self::bounded(other_kind, "x1".into())];
                let item = self.scoped(|g| g.derived(&[*kind, other_kind], 0));
                format!(
                    "({name}, {other}) = (SELECT {} FROM {item} ORDER BY 1, 2 LIMIT 1)",
                    values.join(", ")
                )
            }
            1 if *kind == List => {
                format!("{name}[{}] = {}", 1 + self.below(3), self.value(Integer, 0))
            }
            _ => format!("{name} = {}", Self::bounded(*kind, self.value(*kind, depth))),
        }
    }

    /// A FROM item with at most one row for each `id`, and the condition that joins it.
    fn joined(&mut self, target: &Relation) -> (String, String) {
        let (outer, kinds) = (std::mem::take(&mut self.scope), [Integer, self.kind()]);
        let inner = self.derived(&kinds, 1);
        let item = numbered(self.name("q"), &kinds);
        self.scope = [outer, vec![item.clone()]].concat();
        let from = format!(
            "(SELECT DISTINCT ON (1) x0 % 16, x1 FROM {inner} ORDER BY 1, 2) {}",
            item.heading()
        );
        (from, format!("{}.id = {}.x0", target.name, item.name))
    }

    pub(super) fn change(&mut self) -> String {
        let (target, table) = self.target();
        let (few, table) = (format!("{}.id = {}", table.name, self.below(12)), table.writable());
        match self.below(12) {
            0 | 1 => format!("DELETE FROM {target} WHERE {few}{}", self.returning()),
            2 => {
                let (from, join) = self.joined(&table);
                format!(
                    "DELETE FROM {target} USING {from} WHERE {join} AND {}{}",
                    self.condition(0),
                    self.returning()
                )
            }
            3 => format!(
                "UPDATE {target} SET {} WHERE {few}{}",
                self.assignments(&table, 2),
                self.returning()
            ),
            4 => format!("UPDATE {target} SET id = {} WHERE {few}", self.below(16)),
            5 => {
                let (from, join) = self.joined(&table);
                format!(
                    "UPDATE {target} SET {} FROM {from} WHERE {join}{}",
                    self.assignments(&table, 1),
                    self.returning()
                )
            }
            6 => self.merge(&target, &table),
            7 => {
                let (other, moved) =
                    (self.table().name, format!("DELETE FROM {target} WHERE {few} RETURNING *"));
                format!(
                    "WITH moved AS ({moved}) INSERT INTO {other} (id, u) SELECT id, u FROM moved RETURNING id"
                )
            }
            8 => {
                let update = format!(
                    "UPDATE {target} SET {} WHERE {}",
                    self.assignments(&table, 1),
                    self.condition(0)
                );
                self.scope.clear();
                let changed = Relation { name: "changed".into(), ..table };
                self.views.extend([changed.clone(), changed]);
                format!(
                    "WITH changed AS ({update} RETURNING *) {}",
                    self.operand(&[Integer, Text], 1)
                )
            }
            _ => {
                let (assignments, condition) = (self.assignments(&table, 1), self.condition(1));
                format!("UPDATE {target} SET {assignments} WHERE {condition}{}", self.returning())
            }
        }
    }

    fn merge(&mut self, target: &str, table: &Relation) -> String {
        let (from, join) = self.joined(table);
        // An insert could take a key that another row gives up, or not yet.
        let mut plain = table.clone();
        plain.columns.retain(|(name, _)| !KEYS.contains(&name.as_str()));
        let matched = match self.one_in(4) {
            true => "DELETE".to_owned(),
            false => format!("UPDATE SET {}", self.assignments(&plain, 0)),
        };
        format!(
            "MERGE INTO {target} USING {from} ON {join} WHEN MATCHED AND {} THEN {matched} \
             WHEN NOT MATCHED AND x0 >= 0 THEN INSERT (id, u, r) VALUES (x0, x0 + 16, NULL)",
            self.condition(0)
        )
    }
}

impl Relation {
    fn writable(mut self) -> Relation {
        self.columns.retain(|(name, _)| !name.starts_with('g'));
        self
    }
}
