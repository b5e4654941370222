//! The SQL types and what PostgreSQL's catalog says of each.

mod typmod;
mod wire;

use std::cmp::Ordering;
use std::{fmt, io};

use borsh::{BorshDeserialize, BorshSerialize};

use crate::scalar::array::Array;
use crate::scalar::{float, json, text};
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
    ($($ty:ident $oid:literal $array_oid:literal $name:literal $sql_name:literal $typlen:literal $category:ident $layout:ident;)+) => {
        /// A SQL type, without its modifier. `Unknown` is that of a literal or parameter which its
        /// surroundings have yet to type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Type {
            $($ty,)+
            Array(Element),
        }

        /// The element type of an array, which is never an array itself.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Element {
            $($ty,)+
        }

        const BASE_TYPES: &[Type] = &[$(Type::$ty),+];

        impl Type {
            /// The type of this one's arrays. That of an array is itself, with a dimension more.
            pub fn array_of(self) -> Type {
                match self {
                    $(Type::$ty => Type::Array(Element::$ty),)+
                    Type::Array(_) => self,
                }
            }

            /// An array's element type, or else the type itself.
            pub fn base(self) -> Type {
                match self {
                    $(Type::$ty | Type::Array(Element::$ty) => Type::$ty,)+
                }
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
                    },
                    Type::Array(Element::$ty) => &Facts {
                        oid: $array_oid,
                        name: concat!("_", $name),
                        sql_name: concat!($sql_name, "[]"),
                        typlen: -1,
                        category: Category::Array,
                        layout: Layout::Bytes,
                    },)+
                }
            }
        }
    };
}

types! {
    Unknown      705    0 "unknown"     "unknown"                     -2 Unknown  Text;
    Bool          16 1000 "bool"        "boolean"                      1 Boolean  Bool;
    Int2          21 1005 "int2"        "smallint"                     2 Numeric  Int;
    Int4          23 1007 "int4"        "integer"                      4 Numeric  Int;
    Int8          20 1016 "int8"        "bigint"                       8 Numeric  Int;
    Float4       700 1021 "float4"      "real"                         4 Numeric  Float;
    Float8       701 1022 "float8"      "double precision"             8 Numeric  Float;
    Numeric     1700 1231 "numeric"     "numeric"                     -1 Numeric  Numeric;
    Text          25 1009 "text"        "text"                        -1 String   Text;
    Varchar     1043 1015 "varchar"     "character varying"           -1 String   Text;
    Bpchar      1042 1014 "bpchar"      "character"                   -1 String   Text;
    Name          19 1003 "name"        "name"                        64 String   Text;
    Oid           26 1028 "oid"         "oid"                          4 Numeric  Int;
    Bytea         17 1001 "bytea"       "bytea"                       -1 User     Bytes;
    Date        1082 1182 "date"        "date"                         4 DateTime Int;
    Time        1083 1183 "time"        "time without time zone"       8 DateTime Int;
    Timestamp   1114 1115 "timestamp"   "timestamp without time zone"  8 DateTime Int;
    Timestamptz 1184 1185 "timestamptz" "timestamp with time zone"     8 DateTime Int;
    Interval    1186 1187 "interval"    "interval"                    16 Timespan Interval;
    Uuid        2950 2951 "uuid"        "uuid"                        16 User     Bytes;
    Json         114  199 "json"        "json"                        -1 User     Text;
    Jsonb       3802 3807 "jsonb"       "jsonb"                       -1 User     Text;
}

/// PostgreSQL's other built-in types, which are refused rather than unknown.
const UNSUPPORTED: &str = "aclitem bit box char cid cidr circle datemultirange daterange inet \
    int2vector int4multirange int4range int8multirange int8range jsonpath line lseg macaddr \
    macaddr8 money nummultirange numrange oidvector path pg_lsn pg_snapshot point polygon record \
    refcursor regclass regcollation regconfig regdictionary regnamespace regoper regoperator \
    regproc regprocedure regrole regtype tid timetz tsmultirange tsquery tsrange tstzmultirange \
    tstzrange tsvector txid_snapshot varbit void xid xid8 xml";

impl Type {
    pub fn all() -> impl Iterator<Item = Type> {
        let elements = BASE_TYPES.iter().filter(|&&ty| ty != Type::Unknown);
        BASE_TYPES.iter().copied().chain(elements.map(|ty| ty.array_of()))
    }

    pub fn element(self) -> Option<Type> {
        matches!(self, Type::Array(_)).then(|| self.base())
    }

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
        self.base() != Type::Json
    }

    pub(crate) fn require_order(self) -> Result<Type> {
        if !self.is_ordered() {
            bail!(UNDEFINED_FUNCTION, "could not identify an equality operator for type {self}");
        }
        Ok(self)
    }

    /// Whether values have parts, and are ordered by [`compound_key`](Self::compound_key).
    #[inline]
    pub(crate) fn is_compound(self) -> bool {
        matches!(self, Type::Array(_) | Type::Jsonb)
    }

    pub(crate) fn compound_key(self, value: ValueRef) -> Vec<u8> {
        match value {
            ValueRef::Text(document) => json::sort_key(document),
            array => Array::of(self, array).sort_key(self.base()),
        }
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
            (Text(_), Text(_)) | (Bytes(_), Bytes(_)) if self.is_compound() => {
                self.compound_key(a).cmp(&self.compound_key(b))
            }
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
