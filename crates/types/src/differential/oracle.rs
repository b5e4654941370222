//! Asks a real PostgreSQL for the value of expressions, and compares.

use std::sync::{Arc, LazyLock};

use deadpan_oracle::Postgres;
use postgres::{Client, NoTls};

use crate::scalar::reference::format_type;
use crate::{
    Context, EnumLabel, Environment, Names, ObjectKind, ObjectName, Result, SqlState, TimeZone,
    Type, ValueRef,
};

/// A zone with daylight saving, so that every conversion shows its handling of offsets.
const ZONE: &str = "America/New_York";

const REFUSED: &str = SqlState::FEATURE_NOT_SUPPORTED.as_str();

const OUTCOME: &str = "
    CREATE FUNCTION pg_temp.outcome(expression text) RETURNS text LANGUAGE plpgsql AS $$
    DECLARE result text;
    BEGIN
        EXECUTE 'SELECT pg_typeof(v) || CASE WHEN num_nulls(v) = 1 THEN '' NULL'' ELSE format('' <%s>'', v) END'
            || ' FROM (SELECT ' || expression || ' OFFSET 0) AS t(v)' INTO result;
        RETURN result;
    EXCEPTION WHEN OTHERS THEN RETURN SQLSTATE;
    END $$";

pub const MOOD: Type = Type::Enum(20_000);

/// The objects that both sides know, besides the built-in types and functions.
const OBJECTS: [(ObjectKind, &str, u32); 6] = [
    (ObjectKind::Type, "mood", 20_000),
    (ObjectKind::Relation, "pg_class", 1259),
    (ObjectKind::Schema, "pg_catalog", 11),
    (ObjectKind::Role, "pg_database_owner", 6171),
    (ObjectKind::Collation, "C", 950),
    (ObjectKind::TextSearchConfig, "simple", 3748),
];

struct Known(Vec<EnumLabel>);

impl Names for Known {
    fn enum_labels(&self, oid: u32) -> Option<&[EnumLabel]> {
        (oid == MOOD.oid()).then_some(&self.0)
    }

    fn find(&self, kind: ObjectKind, _: Option<&str>, name: &str) -> Result<Option<u32>> {
        Ok(OBJECTS.iter().find(|known| (known.0, known.1) == (kind, name)).map(|known| known.2))
    }

    fn name(&self, kind: ObjectKind, oid: u32) -> Option<ObjectName> {
        let (_, name, _) = *OBJECTS.iter().find(|known| (known.0, known.2) == (kind, oid))?;
        Some(ObjectName { schema: None, name: name.into() })
    }
}

struct Frozen(i64);

impl Environment for Frozen {
    fn unix_micros(&self) -> i64 {
        self.0
    }

    fn random(&self) -> u64 {
        0
    }
}

/// Collects expressions with our outcome for each.
pub struct Oracle {
    pub client: Client,
    pub context: Context,
    cases: Vec<(String, String)>,
}

impl Oracle {
    /// All is asked in one transaction, whose start both sides take for the present.
    pub fn connect() -> Oracle {
        static SERVER: LazyLock<Postgres> = LazyLock::new(|| Postgres::start().unwrap());
        let mut client = Client::connect(SERVER.url(), NoTls).unwrap();
        let mood = "CREATE TYPE pg_temp.mood AS ENUM ('sad', 'so so', 'glad')";
        client
            .batch_execute(&format!("SET TIME ZONE '{ZONE}'; {OUTCOME}; {mood}; COMMIT; BEGIN"))
            .unwrap();
        let now = client.query_one("SELECT (extract(epoch FROM now()) * 1e6)::int8", &[]).unwrap();
        let mut context = Context::new(Arc::new(Frozen(now.get(0))));
        context.time_zone = TimeZone::parse(ZONE).unwrap();
        let labels = [(-5, "sad"), (1 << 40, "so so"), (1 << 41, "glad")];
        let labels = labels.map(|(rank, label)| EnumLabel { oid: 0, rank, label: label.into() });
        context.names = Arc::new(Known(labels.into()));
        Oracle { client, context, cases: Vec::new() }
    }

    pub fn describe(&self, ty: Type, value: ValueRef) -> String {
        let name = format_type(ty.oid(), None, &*self.context.names).unwrap_or_default();
        match value {
            ValueRef::Null => format!("{name} NULL"),
            _ => format!("{name} <{}>", ty.to_text(value, &self.context)),
        }
    }

    pub fn expect(&mut self, expression: String, ours: Result<(Type, crate::Value)>) {
        let outcome = match ours {
            Ok((ty, value)) => self.describe(ty, value.as_ref()),
            Err(error) => error.code.to_string(),
        };
        self.cases.push((expression, outcome));
    }

    /// The cases where PostgreSQL's type, value or SQLSTATE is not ours, and we did not refuse.
    pub fn differences(&mut self) -> Vec<String> {
        let (expressions, ours): (Vec<_>, Vec<_>) = self.cases.drain(..).unzip();
        let query = "SELECT pg_temp.outcome(e) FROM unnest($1::text[]) AS e";
        let rows = self.client.query(query, &[&expressions]).unwrap();
        let outcomes =
            expressions.iter().zip(&ours).zip(rows.iter().map(|row| row.get::<_, &str>(0)));
        outcomes
            .filter(|((_, ours), theirs)| ours != theirs && *ours != REFUSED)
            .filter(|((expression, ours), theirs)| {
                !super::departures::is_known(expression, ours, theirs)
            })
            .map(|((expression, ours), theirs)| {
                format!("{expression}: ours {ours:.200}, theirs {theirs:.200}")
            })
            .collect()
    }

    pub fn assert_agrees(mut self) {
        let refused = self.cases.iter().filter(|(_, ours)| ours == REFUSED).count();
        let total = self.cases.len();
        println!("{total} cases, {refused} refused as unsupported");
        assert!(refused * 20 < total, "refusing is no way to agree");
        let differences = self.differences();
        assert!(
            differences.is_empty(),
            "{} differences:\n{}",
            differences.len(),
            differences.join("\n")
        );
    }
}

/// A literal of a type, or an untyped one.
pub fn literal(ty: Type, text: Option<&str>) -> String {
    let quoted = text.map_or("NULL".into(), |text| format!("'{}'", text.replace('\'', "''")));
    if ty == Type::Unknown { quoted } else { format!("{quoted}::{}", type_name(ty)) }
}

pub fn type_name(ty: Type) -> String {
    match ty {
        MOOD => "mood".into(),
        _ if ty.base() == MOOD => "mood[]".into(),
        _ => format!("\"{}\"", ty.name()),
    }
}

/// The SQL that calls a function or operator.
pub fn call(name: &str, arguments: &[String]) -> String {
    match arguments {
        _ if matches!(name, "greatest" | "least") => format!("{name}({})", arguments.join(", ")),
        [direct @ .., sorted] if name == "mode" || name.starts_with("percentile_") => {
            format!("{name}({}) WITHIN GROUP (ORDER BY {sorted})", direct.join(", "))
        }
        [array] if name == "_pg_expandarray" => format!("information_schema.{name}({array})"),
        [] if name == "count" => "count(*)".into(),
        _ if !is_operator(name) => format!("\"{name}\"({})", arguments.join(", ")),
        [left, right] => format!("{left} {name} {right}"),
        _ => format!("{name} {}", arguments[0]),
    }
}

pub fn is_operator(name: &str) -> bool {
    !name.contains(char::is_alphabetic)
}
