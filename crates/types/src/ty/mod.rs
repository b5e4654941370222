//! The SQL types and what PostgreSQL's catalog says of each.

mod typmod;
mod wire;

use std::cmp::Ordering;
use std::{fmt, io};

use borsh::{BorshDeserialize, BorshSerialize};

use crate::scalar::{float, text};
use crate::{Error, Result, ValueRef};
pub use typmod::{ColumnType, Typmod};

/// The groups within which overload resolution looks for a preferred type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Array,
    Boolean,
    DateTime,
    Numeric,
    String,
    Timespan,
    User,
    Unknown,
}

/// Which variant of [`Value`](crate::Value) holds a type's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Bool,
    Int,
    Float,
    Numeric,
    Text,
    Bytes,
    Interval,
}

struct Facts {
    oid: u32,
    name: &'static str,
    sql_name: &'static str,
    typlen: i16,
    category: Category,
    layout: Layout,
}

macro_rules! types {
    ($($ty:ident $oid:literal $name:literal $sql_name:literal $typlen:literal $category:ident $layout:ident;)+) => {
        /// A SQL type, without its modifier. `Unknown` is that of a literal or parameter which its
        /// surroundings have yet to type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Type {
            $($ty,)+
        }

        impl Type {
            pub fn all() -> impl Iterator<Item = Type> {
                [$(Type::$ty),+].into_iter()
            }

            #[inline]
            fn facts(self) -> &'static Facts {
                match self {
                    $(Type::$ty => &Facts {
                        oid: $oid,
                        name: $name,
                        sql_name: $sql_name,
                        typlen: $typlen,
                        category: Category::$category,
                        layout: Layout::$layout,
                    },)+
                }
            }
        }
    };
}

types! {
    Unknown      705 "unknown"     "unknown"                     -2 Unknown  Text;
    Bool          16 "bool"        "boolean"                      1 Boolean  Bool;
    Int2          21 "int2"        "smallint"                     2 Numeric  Int;
    Int4          23 "int4"        "integer"                      4 Numeric  Int;
    Int8          20 "int8"        "bigint"                       8 Numeric  Int;
    Float4       700 "float4"      "real"                         4 Numeric  Float;
    Float8       701 "float8"      "double precision"             8 Numeric  Float;
    Numeric     1700 "numeric"     "numeric"                     -1 Numeric  Numeric;
    Text          25 "text"        "text"                        -1 String   Text;
    Varchar     1043 "varchar"     "character varying"           -1 String   Text;
    Bpchar      1042 "bpchar"      "character"                   -1 String   Text;
    Name          19 "name"        "name"                        64 String   Text;
    Oid           26 "oid"         "oid"                          4 Numeric  Int;
    Bytea         17 "bytea"       "bytea"                       -1 User     Bytes;
    Date        1082 "date"        "date"                         4 DateTime Int;
    Time        1083 "time"        "time without time zone"       8 DateTime Int;
    Timestamp   1114 "timestamp"   "timestamp without time zone"  8 DateTime Int;
    Timestamptz 1184 "timestamptz" "timestamp with time zone"     8 DateTime Int;
    Interval    1186 "interval"    "interval"                    16 Timespan Interval;
    Uuid        2950 "uuid"        "uuid"                        16 User     Bytes;
}

/// PostgreSQL's other built-in types, which are refused rather than unknown.
const UNSUPPORTED: &str = "aclitem bit box char cid cidr circle datemultirange daterange inet \
    int2vector int4multirange int4range int8multirange int8range json jsonb jsonpath line lseg macaddr \
    macaddr8 money nummultirange numrange oidvector path pg_lsn pg_snapshot point polygon record \
    refcursor regclass regcollation regconfig regdictionary regnamespace regoper regoperator \
    regproc regprocedure regrole regtype tid timetz tsmultirange tsquery tsrange tstzmultirange \
    tstzrange tsvector txid_snapshot varbit void xid xid8 xml";

impl Type {
    pub fn from_oid(oid: u32) -> Option<Type> {
        Type::all().find(|ty| ty.oid() == oid)
    }

    /// Looks a type up by its `pg_type.typname`.
    pub fn from_name(name: &str) -> Result<Type> {
        Type::all().find(|ty| ty.name() == name).ok_or_else(|| {
            if UNSUPPORTED.split(' ').any(|known| known == name) {
                Error::unsupported(format_args!("type {name}"))
            } else {
                error!(UNDEFINED_OBJECT, "type \"{name}\" does not exist")
            }
        })
    }

    pub fn oid(self) -> u32 {
        self.facts().oid
    }

    /// `pg_type.typname`. `Display` gives the SQL standard's name.
    pub fn name(self) -> &'static str {
        self.facts().name
    }

    pub fn typlen(self) -> i16 {
        self.facts().typlen
    }

    pub fn category(self) -> Category {
        self.facts().category
    }

    #[inline]
    pub(crate) fn layout(self) -> Layout {
        self.facts().layout
    }

    pub fn is_preferred(self) -> bool {
        use Type::*;
        matches!(self, Bool | Float8 | Oid | Text | Timestamptz | Interval)
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Type::Int2 | Type::Int4 | Type::Int8)
    }

    /// Whether values can be sorted, grouped and indexed.
    pub fn is_ordered(self) -> bool {
        true
    }

    /// Whether keys of the two types compare with each other as their values do.
    pub fn shares_keys(self, other: Type) -> bool {
        let family = |ty| match ty {
            Type::Int2 | Type::Int4 => Type::Int8,
            Type::Float4 => Type::Float8,
            Type::Varchar | Type::Name => Type::Text,
            ty => ty,
        };
        family(self) == family(other)
    }

    /// SQL order, in which NULL equals NULL and sorts last.
    #[inline]
    pub fn compare(self, a: ValueRef, b: ValueRef) -> Ordering {
        use ValueRef::*;
        match (a, b) {
            (Bool(a), Bool(b)) => a.cmp(&b),
            (Int(a), Int(b)) => a.cmp(&b),
            (Float(a), Float(b)) => float::compare(a, b),
            (Numeric(a), Numeric(b)) => a.cmp(b),
            (Text(a), Text(b)) if self == Type::Bpchar => text::unpad(a).cmp(text::unpad(b)),
            (Text(a), Text(b)) => a.cmp(b),
            (Bytes(a), Bytes(b)) => a.cmp(b),
            (Interval(a), Interval(b)) => a.span().cmp(&b.span()),
            _ => a.is_null().cmp(&b.is_null()),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.facts().sql_name)
    }
}

impl BorshSerialize for Type {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        self.oid().serialize(writer)
    }
}

impl BorshDeserialize for Type {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Type> {
        Type::from_oid(u32::deserialize_reader(reader)?)
            .ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "unknown type"))
    }
}
