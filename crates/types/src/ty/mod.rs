//! The SQL types and what PostgreSQL's catalog says of each.

mod typmod;
mod wire;

use std::cmp::Ordering;
use std::{fmt, io};

use borsh::{BorshDeserialize, BorshSerialize};

use crate::scalar::array::Array;
use crate::scalar::network::Network;
use crate::scalar::record::Record;
use crate::scalar::{float, json, text};
use crate::{Error, Result, ValueRef};
pub use typmod::{ColumnType, Typmod};

/// The groups within which overload resolution looks for a preferred type, as `typcategory`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Category {
    Array = b'A',
    Boolean = b'B',
    DateTime = b'D',
    Enum = b'E',
    Network = b'I',
    Numeric = b'N',
    Pseudo = b'P',
    String = b'S',
    Timespan = b'T',
    User = b'U',
    Unknown = b'X',
    Internal = b'Z',
}

/// The OIDs below this are PostgreSQL's own.
const FIRST_USER_OID: u32 = 16_384;

/// With an OID after it, this shows an enum type until [`Error::with_type_names`] names it.
pub(crate) const ENUM_STAND_IN: &str = "enum#";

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
}

/// What all enum types share.
const ENUM: Facts =
    Facts { oid: 0, name: "anyenum", sql_name: "anyenum", typlen: 4, category: Category::Enum };

macro_rules! types {
    ($($ty:ident $oid:literal $array_oid:literal $name:literal $sql_name:literal $typlen:literal $category:ident $layout:ident;)+) => {
        /// A SQL type, without its modifier. `Unknown` is that of a literal or parameter which its
        /// surroundings have yet to type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Type {
            $($ty,)+
            /// Its OID is even, and that of its arrays is the next, so that an OID alone gives the type.
            Enum(u32),
            Array(Element),
        }

        /// The element type of an array, which is never an array itself.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Element {
            $($ty,)+
            Enum(u32),
        }

        const BASE_TYPES: &[Type] = &[$(Type::$ty),+];

        impl Type {
            /// The type of this one's arrays. That of an array is itself, with a dimension more.
            pub fn array_of(self) -> Type {
                match self {
                    $(Type::$ty => Type::Array(Element::$ty),)+
                    Type::Enum(oid) => Type::Array(Element::Enum(oid)),
                    Type::Array(_) => self,
                }
            }

            /// The element type of an array or vector, or else the type itself.
            pub fn base(self) -> Type {
                match self {
                    Type::Int2Vector => Type::Int2,
                    Type::OidVector => Type::Oid,
                    $(Type::Array(Element::$ty) => Type::$ty,)+
                    Type::Array(Element::Enum(oid)) => Type::Enum(oid),
                    _ => self,
                }
            }

            pub fn from_oid(oid: u32) -> Option<Type> {
                #[expect(unreachable_patterns, reason = "a type without arrays has 0 for their OID")]
                Some(match oid {
                    0 => return None,
                    $($oid => Type::$ty, $array_oid => Type::Array(Element::$ty),)+
                    FIRST_USER_OID.. if oid.is_multiple_of(2) => Type::Enum(oid),
                    FIRST_USER_OID.. => Type::Enum(oid - 1).array_of(),
                    _ => return None,
                })
            }

            /// Asked for every value that is decoded, so it does not go through `facts`.
            #[inline(always)]
            pub(crate) fn layout(self) -> Layout {
                match self {
                    $(Type::$ty => Layout::$layout,)+
                    Type::Enum(_) => Layout::Int,
                    Type::Array(_) => Layout::Bytes,
                }
            }

            fn facts(self) -> &'static Facts {
                match self {
                    $(Type::$ty => &Facts {
                        oid: $oid,
                        name: $name,
                        sql_name: $sql_name,
                        typlen: $typlen,
                        category: Category::$category,
                    },
                    Type::Array(Element::$ty) => &Facts {
                        oid: $array_oid,
                        name: concat!("_", $name),
                        sql_name: concat!($sql_name, "[]"),
                        typlen: -1,
                        category: Category::Array,
                    },)+
                    Type::Enum(_) => &ENUM,
                    Type::Array(Element::Enum(_)) => &Facts {
                        typlen: -1,
                        category: Category::Array,
                        ..ENUM
                    },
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
    Timetz      1266 1270 "timetz"      "time with time zone"         12 DateTime Int;
    Inet         869 1041 "inet"        "inet"                        -1 Network  Bytes;
    Cidr         650  651 "cidr"        "cidr"                        -1 Network  Bytes;
    Record      2249 2287 "record"      "record"                      -1 Pseudo   Bytes;
    Void        2278    0 "void"        "void"                         4 Pseudo   Text;

    Char           18 1002 "char"          "\"char\""       1 Internal Text;
    PgNodeTree    194    0 "pg_node_tree"  "pg_node_tree"  -1 Internal Text;
    Int2Vector     22 1006 "int2vector"    "int2vector"    -1 Array    Bytes;
    OidVector      30 1013 "oidvector"     "oidvector"     -1 Array    Bytes;
    Tid            27 1010 "tid"           "tid"            6 User     Int;
    Xid            28 1011 "xid"           "xid"            4 User     Int;
    Aclitem      1033 1034 "aclitem"       "aclitem"       12 User     Text;
    Regclass     2205 2210 "regclass"      "regclass"       4 Numeric  Int;
    Regtype      2206 2211 "regtype"       "regtype"        4 Numeric  Int;
    Regproc        24 1008 "regproc"       "regproc"        4 Numeric  Int;
    Regprocedure 2202 2207 "regprocedure"  "regprocedure"   4 Numeric  Int;
    Regoper      2203 2208 "regoper"       "regoper"        4 Numeric  Int;
    Regoperator  2204 2209 "regoperator"   "regoperator"    4 Numeric  Int;
    Regnamespace 4089 4090 "regnamespace"  "regnamespace"   4 Numeric  Int;
    Regrole      4096 4097 "regrole"       "regrole"        4 Numeric  Int;
    Regcollation 4191 4192 "regcollation"  "regcollation"   4 Numeric  Int;
    Regconfig    3734 3735 "regconfig"     "regconfig"      4 Numeric  Int;
}

/// PostgreSQL's other built-in types, which are refused rather than unknown.
const UNSUPPORTED: &str = "bit box cid circle datemultirange daterange int4multirange int4range \
    int8multirange int8range jsonpath line lseg macaddr macaddr8 money nummultirange numrange path \
    pg_lsn pg_snapshot point polygon refcursor regdictionary tsmultirange tsquery tsrange \
    tstzmultirange tstzrange tsvector txid_snapshot varbit xid8 xml";

impl Type {
    /// The built-in types.
    pub fn all() -> impl Iterator<Item = Type> {
        let arrays = BASE_TYPES.iter().map(|ty| ty.array_of()).filter(|array| array.exists());
        BASE_TYPES.iter().copied().chain(arrays)
    }

    /// False of the arrays of the few types that have none.
    pub fn exists(self) -> bool {
        self.oid() != 0
    }

    pub(crate) fn require_existence(self) -> Result<Type> {
        if !self.exists() {
            bail!(UNDEFINED_OBJECT, "could not find array type for data type {}", self.base());
        }
        Ok(self)
    }

    pub fn element(self) -> Option<Type> {
        (self.category() == Category::Array).then(|| self.base())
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
        match self {
            Type::Enum(oid) => oid,
            Type::Array(Element::Enum(oid)) => oid + 1,
            _ => self.facts().oid,
        }
    }

    /// `pg_type.typname`, of a built-in type. `Display` gives the SQL standard's name.
    pub fn name(self) -> &'static str {
        self.facts().name
    }

    pub fn typlen(self) -> i16 {
        self.facts().typlen
    }

    pub fn category(self) -> Category {
        self.facts().category
    }

    pub fn is_preferred(self) -> bool {
        use Type::*;
        matches!(self, Bool | Float8 | Oid | Text | Timestamptz | Interval | Inet)
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Type::Int2 | Type::Int4 | Type::Int8)
    }

    /// Whether no table's column can have this type.
    pub fn is_pseudo(self) -> bool {
        matches!(self.base(), Type::Unknown | Type::Record | Type::Void)
    }

    /// Whether this is one of the catalogs' lists, which are arrays with a text form of their own.
    pub(crate) fn is_vector(self) -> bool {
        matches!(self, Type::Int2Vector | Type::OidVector)
    }

    /// Whether values can be sorted, grouped and indexed.
    pub fn is_ordered(self) -> bool {
        !matches!(self.base(), Type::Json | Type::Void)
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
        use Type::*;
        matches!(self, Array(_) | Int2Vector | OidVector | Jsonb | Record | Inet | Cidr)
    }

    pub(crate) fn compound_key(self, value: ValueRef) -> Vec<u8> {
        match value {
            ValueRef::Text(document) => json::sort_key(document),
            ValueRef::Bytes(bytes) if self.category() == Category::Network => {
                Network::of(bytes).sort_key()
            }
            record if self == Type::Record => Record::of(record).sort_key(),
            array => Array::of(self, array).sort_key(self.base()),
        }
    }

    /// Whether keys of the two types compare with each other as their values do.
    pub fn shares_keys(self, other: Type) -> bool {
        self.key_family() == other.key_family()
    }

    pub(crate) fn key_family(self) -> Type {
        match self {
            Type::Int2 | Type::Int4 => Type::Int8,
            Type::Float4 => Type::Float8,
            Type::Varchar | Type::Name => Type::Text,
            Type::Cidr => Type::Inet,
            _ if self.referent().is_some() => Type::Oid,
            _ => self,
        }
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
        match *self {
            Type::Enum(oid) => write!(f, "{ENUM_STAND_IN}{oid}"),
            Type::Array(Element::Enum(_)) => write!(f, "{}[]", self.base()),
            _ => f.write_str(self.facts().sql_name),
        }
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
