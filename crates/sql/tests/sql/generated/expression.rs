//! Expressions that cannot fail, and whose equal values print alike.

use super::Generator;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Integer,
    /// With one digit after the point.
    Numeric,
    Float,
    Text,
    Bool,
    Date,
    Instant,
    Mood,
    List,
    Document,
}

use Kind::*;

/// The types of columns, as `format_type` spells them.
pub const TYPES: [(&str, Kind); 13] = [
    ("integer", Integer),
    ("smallint", Integer),
    ("bigint", Integer),
    ("numeric(9,1)", Numeric),
    ("double precision", Float),
    ("text", Text),
    ("character varying(5)", Text),
    ("boolean", Bool),
    ("date", Date),
    ("timestamp with time zone", Instant),
    ("mood", Mood),
    ("integer[]", List),
    ("jsonb", Document),
];

impl Kind {
    pub fn ty(self) -> &'static str {
        TYPES.iter().find(|ty| ty.1 == self).unwrap().0
    }

    fn literals(self) -> &'static [&'static str] {
        match self {
            Integer => &["-1", "0", "1", "2", "3", "4", "5", "6", "7", "8"],
            Numeric => &["-2.5", "0", "1", "1.5", "2", "10.1"],
            Float => &["-1.5", "0", "0.25", "1", "2", "NaN", "Infinity"],
            Text => &["", "a", "A", "ab", "b", "é", "a b"],
            Bool => &["t", "f"],
            Date => &["1999-12-31", "2000-01-01", "2024-02-29", "2024-03-01"],
            Instant => {
                &["2000-01-01", "2024-02-29 23:30+02", "2024-03-01", "1970-01-01 00:00:00.5"]
            }
            Mood => &["sad", "calm", "glad"],
            List => &["{}", "{1}", "{1,2}", "{2,NULL,1}", "{3,3}"],
            Document => {
                &["{}", "1", "null", r#"{"a": 1}"#, r#"{"a": "b", "b": [2]}"#, r#"[1, "a"]"#]
            }
        }
    }

    /// `<K>` stands for a value of the kind with that letter.
    fn operations(self) -> &'static [&'static str] {
        match self {
            Integer => &[
                "(<I> + <I>)",
                "(<I> - <I>)",
                "(<I> * 2)",
                "(<I> / 2)",
                "abs(<I>)",
                "length(<T>)",
                "cardinality(<L>)",
                "(<L>)[<I>]",
                "(<N>)::int",
                "(<B>)::int",
                "strpos(<T>, <T>)",
                "extract(day FROM <D>)::int",
                "array_position(<L>, (<I>)::int)",
            ],
            Numeric => &["(<N> + <N>)", "(<N> * <I>)", "round(<N> / 3, 1)", "(<I>)::numeric(9,1)"],
            Float => &["(<F> + <F>)", "abs(<F>)", "(<I>)::float8"],
            Text => &[
                "(<T> || <T>)",
                "upper(<T>)",
                "left(<T>, 1)",
                "(<I>)::text",
                "(<M>)::text",
                "(<J> ->> 'a')",
                "array_to_string(<L>, '')",
                "concat(<I>, <B>)",
                "jsonb_typeof(<J>)",
                "ROW(<I>, <T>)::text",
            ],
            Bool => &[
                "(<T> LIKE 'a%')",
                "(<T> ~* '^a.')",
                "(<I> = ANY (<L>))",
                "(<I> < ALL (<L>))",
                "(<L> && <L>)",
                "(<L> @> <L>)",
                "(<J> ? 'a')",
                "(<J> @> <J>)",
                "(<I> < <N>)",
                "(<I> >= <F>)",
                "(<D> <= <S>)",
                "(<B> IS NOT TRUE)",
                "((<I>, <T>) < (<I>, <T>))",
                "((<I>, <I>) = (<I>, <I>))",
                "(ROW(<I>, <T>) IS NOT NULL)",
                "((<I>, <I>) IN ((1, 2), (<I>, <I>)))",
            ],
            Date => &["(<D> + (<I>)::int)", "(<S>)::date"],
            Instant => {
                &["(<S> + interval '1 month')", "date_trunc('month', <S>)", "(<D>)::timestamptz"]
            }
            Mood => &["greatest(<M>, <M>)"],
            List => {
                &["ARRAY[<I>, <I>]::int[]", "(<L> || <L>)", "(<L>)[2:]", "array_remove(<L>, 1)"]
            }
            Document => {
                &["to_jsonb(<I>)", "jsonb_build_object('a', <T>)", "(<J> -> 'b')", "to_jsonb(<L>)"]
            }
        }
    }

    fn lettered(letter: &str) -> Option<Kind> {
        let all = [Integer, Numeric, Float, Text, Bool, Date, Instant, Mood, List, Document];
        all.into_iter()
            .zip("INFTBDSMLJ".chars())
            .find(|kind| letter.starts_with([kind.1]))
            .map(|k| k.0)
    }
}

impl Generator {
    pub(super) fn kind(&mut self) -> Kind {
        if self.one_in(2) { self.pick(&[Integer, Integer, Text]) } else { self.pick(&TYPES).1 }
    }

    pub(super) fn kinds(&mut self) -> Vec<Kind> {
        (0..=self.below(3)).map(|_| self.kind()).collect()
    }

    pub(super) fn constant(&mut self, kind: Kind) -> String {
        match (self.one_in(10), self.pick(kind.literals())) {
            (true, _) => format!("NULL::{}", kind.ty()),
            (_, literal) => format!("'{literal}'::{}", kind.ty()),
        }
    }

    /// A column of one of the FROM items from `first` on, or else a constant.
    pub(super) fn column(&mut self, kind: Kind, first: usize) -> String {
        let columns = self.scope[first..].iter().flat_map(|item| {
            let fitting = item.columns.iter().filter(|column| column.1 == kind);
            fitting.map(|(name, _)| format!("{}.{name}", item.name))
        });
        match &columns.collect::<Vec<_>>()[..] {
            [] => self.constant(kind),
            columns => self.pick(columns),
        }
    }

    pub(super) fn value(&mut self, kind: Kind, depth: usize) -> String {
        let inner = depth.saturating_sub(1);
        match self.below(if depth == 0 { 6 } else { 13 }) {
            0 => self.constant(kind),
            1..=5 => self.column(kind, 0),
            6..=8 => self.operation(kind, inner),
            9 => {
                let function = self.pick(&["coalesce", "nullif", "least"]);
                format!("{function}({}, {})", self.value(kind, inner), self.value(kind, 0))
            }
            10 => {
                let (condition, value) = (self.condition(inner), self.value(kind, inner));
                format!("CASE WHEN {condition} THEN {value} ELSE {} END", self.value(kind, 0))
            }
            _ if kind == Bool => format!("({})", self.condition(inner)),
            11 if kind == List => {
                format!("ARRAY(({}) ORDER BY 1)::int[]", self.operand(&[Integer], inner))
            }
            11 => format!("({})", self.total(&[kind], inner)),
            _ => format!("(({}) ORDER BY 1 DESC LIMIT 1)", self.operand(&[kind], inner)),
        }
    }

    pub(super) fn operation(&mut self, kind: Kind, depth: usize) -> String {
        let mut parts = self.pick(kind.operations()).split('<');
        let mut text = parts.next().unwrap().to_owned();
        for part in parts {
            text += &match Kind::lettered(part) {
                Some(kind) => self.value(kind, depth) + &part[2..],
                None => format!("<{part}"),
            };
        }
        text
    }

    pub(super) fn comparison(&mut self) -> &'static str {
        self.pick(&["=", "=", "=", "<", "<=", ">", ">=", "<>"])
    }

    pub(super) fn condition(&mut self, depth: usize) -> String {
        let (kind, inner) = (self.kind(), depth.saturating_sub(1));
        let (column, operator, not) =
            (self.column(kind, 0), self.comparison(), self.pick(&["", "", "NOT"]));
        match self.below(if depth == 0 { 10 } else { 19 }) {
            0..=2 => format!("{column} {operator} {}", self.constant(kind)),
            3 | 4 => format!("{column} {operator} {}", self.value(kind, depth)),
            5 => format!("{column} IS {not} NULL"),
            6 => format!("{column} {not} IN ({}, {})", self.constant(kind), self.value(kind, 0)),
            7 => format!(
                "{column} {not} BETWEEN {} AND {}",
                self.value(kind, 0),
                self.constant(kind)
            ),
            8 => format!("{column} IS {not} DISTINCT FROM {}", self.value(kind, 0)),
            9 => format!("{not} {}", self.operation(Bool, inner)),
            10 | 11 => format!("{} AND {}", self.condition(inner), self.condition(inner)),
            12 | 13 => format!("{not} ({} OR {})", self.condition(inner), self.condition(inner)),
            14 => format!("{not} EXISTS ({})", self.query(&[kind], inner)),
            15 => format!("{column} {not} IN ({})", self.query(&[kind], inner)),
            16 => {
                let row = format!("({column}, {})", self.value(Integer, 0));
                format!("{row} {not} IN ({})", self.query(&[kind, Integer], inner))
            }
            17 => format!("abs({}) {operator} {}", self.column(Integer, 0), self.constant(Integer)),
            _ => {
                let quantifier = self.pick(&["ANY", "ALL"]);
                format!("{column} {operator} {quantifier} ({})", self.query(&[kind], inner))
            }
        }
    }

    /// An aggregate over the FROM items from `first` on. A window function can have no order of its
    /// own, so there is none of some kinds.
    pub(super) fn aggregate(&mut self, kind: Kind, first: usize, over: Option<&str>) -> String {
        let (any, suffix) =
            (self.kind(), over.map(|window| format!(" OVER {window}")).unwrap_or_default());
        let [own, other, number] = [kind, any, Integer].map(|kind| self.column(kind, first));
        let distinct = if over.is_none() { self.pick(&["", "", "DISTINCT "]) } else { "" };
        let (call, cast) = match (kind, self.below(4), over) {
            (Integer, 0, _) => ("count(*)".to_owned(), ""),
            (Integer, 1, _) => (format!("count({distinct}{other})"), ""),
            (Integer, 2, _) => (format!("sum({distinct}{own})"), "::bigint"),
            (Numeric, 0, _) => (format!("sum({distinct}{own})"), ""),
            (Numeric, 1, _) => (format!("avg({distinct}{number})"), "::numeric(9,1)"),
            (Numeric, 2, _) => (format!("var_samp({number})"), "::numeric(20,1)"),
            (Bool, ..) => (format!("{}({own})", self.pick(&["bool_and", "bool_or"])), ""),
            (Text, 0, None) => (format!("string_agg({distinct}{own}, '' ORDER BY {own} DESC)"), ""),
            (List, 0 | 1, None) => {
                (format!("array_agg({distinct}{number} ORDER BY {number})"), "::int[]")
            }
            (Document, 0 | 1, None) => (format!("jsonb_agg({number} ORDER BY {number})"), ""),
            (Document, _, None) => (format!("mode() WITHIN GROUP (ORDER BY {own})"), ""),
            (Document, ..) => (format!("max({own}::text)"), "::jsonb"),
            (_, 0, None) if kind != List => {
                (format!("percentile_disc(0.5) WITHIN GROUP (ORDER BY {own})"), "")
            }
            _ => (format!("{}({own})", self.pick(&["min", "max"])), ""),
        };
        let filter = match self.one_in(5) {
            true => {
                format!(" FILTER (WHERE {number} {} {})", self.comparison(), self.constant(Integer))
            }
            false => String::new(),
        };
        format!("({call}{filter}{suffix}){cast}")
    }
}
