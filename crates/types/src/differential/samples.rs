//! Values at the edges of each type, and input that is odd or wrong. `|` separates them.

use crate::{Element, Type};

/// Valid values, for use as arguments.
pub fn values(ty: Type) -> Vec<&'static str> {
    let list = match ty {
        Type::Bool => "t|f",
        Type::Int2 => "0|1|-1|7|-32768|32767",
        Type::Int4 => "0|1|-1|2|3|-2|5|12|31|65|2024|-2147483648|2147483647",
        Type::Int8 => {
            "0|1|-1|10|10239|10240|-10485247|10485248|16777217|4294967296|-9223372036854775808|9223372036854775807"
        }
        Type::Oid => "0|1|1042|1015|1700|1266|4294967295",
        Type::Float4 => "0|-0|1|-2.5|0.1|3.4e38|1e-45|33554448|123456.7|1e6|NaN|Infinity|-Infinity",
        Type::Float8 => {
            "0|-0|1|-1|0.5|2.5|-3.5|0.1|3|59.9999999|1e15|1e23|123456789.123456789|1e-5|1.7e308|5e-324|\
             9223372036854775807|NaN|Infinity|-Infinity"
        }
        Type::Numeric => {
            "0|0.00|1|1.000|-1|2|10|100|0.5|-2.5|1.05|3.14159|99.995|10000|9999.9999|0.00001234|-123456789.987654321|\
             9223372036854775807.5|170141183460469231731687303715884105727|\
             -170141183460469231731687303715884105728|1e-40|\
             123456789012345678901234567890123456789012345.678|NaN|Infinity|-Infinity"
        }
        Type::Unknown | Type::Text => {
            r"| |a|b|abc|ABC def|  pad  |héllo wörld|ÉÀ€😀|a,b,,c|,|l|it's|a\b|12|select|%b_"
        }
        Type::Varchar | Type::Bpchar => "|a|a  |ab |é |12 ",
        Type::Name => "|a|a |abc|UTF8",
        Type::Bytea => r"|abc|b|\x00|\x0001ff5c|\xc3a9",
        Type::Uuid => "00000000-0000-0000-0000-000000000000|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        Type::Date => {
            "2000-01-01|1999-12-31|2024-02-29|2021-01-03|2024-03-10|1900-03-01|0001-01-01|0001-12-31 BC|\
             0044-03-15 BC|12345-06-07|infinity|-infinity"
        }
        Type::Time => "00:00|12:34:56.789|23:59:59.999999|24:00",
        Type::Timestamp | Type::Timestamptz => {
            "2000-01-01|1999-12-31 23:59:59.5|2024-01-31 12:34:56.789012|2024-03-09 02:30|2024-03-10 02:30|\
             2024-11-03 01:30|2024-11-03 01:30-04|2023-02-28 23:00|1850-06-01 10:00|0044-03-15 12:00 BC|\
             20000-07-01|infinity|-infinity"
        }
        Type::Interval => {
            "0|1 day|24 hours|1 mon|30 days|-1 year -2 mons +3 days -04:05:06.789|1 mon -1 day|-25:00|\
             1234 years 7 mons 45 days 100:00:00.000001|0.5 sec|2147483647 days"
        }
        Type::Json | Type::Jsonb => concat!(
            r#"null|true|1|1.0|-1.5e2|"a"|"é\n\"\u00e9"|[]|{}|[1, "a", null, [2], {"b": 1}]|["a", "b"]|[[2]]|"#,
            r#"{"a": {"b": [1, 2], "l": null}, "abc": "x"}|{"b":1,"a":2,"b":3}| {"a": {"b": [2.0]}} "#
        ),
        Type::Array(Element::Int4) => "{}|{1}|{1,2,3}|{3,NULL,1}|[0:1]={1,2}|{{1,2},{3,4}}|{1,2}",
        Type::Array(Element::Text) => {
            r#"{}|{a}|{a,b}|{a,b,0}|{-1}|{3,5}|{"",NULL,"null","a b","\"\\"}|{{a},{b}}"#
        }
        Type::Array(Element::Numeric) => "{1.0,2}|{1.00,2}|{NaN}",
        Type::Array(Element::Timestamptz) => "{2024-07-01,infinity}",
        Type::Array(Element::Bpchar) => r#"{a,"a  ",abcd}"#,
        Type::Array(Element::Bool) => "{t,f}",
        Type::Array(Element::Float8) => "{0.5}|{1,NULL,0.25}|{{0},{0.9}}|{2}|{}",
        Type::Array(Element::Enum(_)) => r#"{glad,"so so"}|{sad}"#,
        Type::Array(Element::Aclitem) => {
            "{=r/pg_database_owner,pg_database_owner=a*wU/pg_database_owner}"
        }
        Type::Array(Element::Int2Vector) => r#"{"1 2",3}"#,
        Type::Array(_) => "{}|{NULL}",
        Type::Enum(_) => "sad|so so|glad",
        Type::Timetz => "00:00+00|01:00+01|12:34:56.789-05:30|24:00-15:59:59|00:00+15:59",
        Type::Inet => {
            "0.0.0.0/0|10.1.2.3|10.1.2.3/8|10.0.0.1/9|255.255.255.255|::|::1.2.3.4|::ffff:1.2.3.4|2001:db8::1/64|\
             1:0:0:2:0:0:0:3/0|ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"
        }
        Type::Cidr => "0.0.0.0/0|10.0.0.0/8|10.1.2.3/32|2001:db8::/32",
        Type::Char => "|r|d|f",
        Type::Int2Vector | Type::OidVector => "23|25 0 1043",
        Type::Tid => "(0,1)|(4294967295,65535)",
        Type::Aclitem => "=r/pg_database_owner",
        Type::Regclass => "-|pg_class",
        Type::Regtype => "-|int4|varchar[]",
        Type::Regnamespace => "pg_catalog",
        Type::Regrole => "pg_database_owner",
        _ => "0|999998",
    };
    list.split('|').collect()
}

/// More input, valid or not, for the type's parser.
pub fn inputs(ty: Type) -> Vec<&'static str> {
    let list = match ty {
        Type::Bool => "TRUE| yes |o|on|of|OFF|n|1|0|10||tru|truee|é",
        Type::Int2 | Type::Int4 | Type::Int8 | Type::Oid => {
            "| |+5| 42 |- 1|1.0|1e3|0x10|1_000|--1|+|007|32768|-32769|2147483648|-2147483649|4294967296|\
             9223372036854775808|-9223372036854775809|é"
        }
        Type::Float4 | Type::Float8 | Type::Numeric => {
            "|.|1.|.5|+.5e1| 1e+3 |1e|e1|1.5E-3|1e39|1e-46|1e309|1e-400|0e999|-0.0|inf|-INF|+infinity|nan|\
             infinit|1 2|1,5|0.0001|0.00001|100000|1000000|999999999999999|1e16|9007199254740993|1e131072|\
             1e-16384|1e99999999999|12345678901234567890123456789012345678901234567890e-25|4.35|2e-7"
        }
        Type::Name => "ééééééééééééééééééééééééééééééééééééé",
        Type::Bytea => r"\x|\x0|\xzz|\x 00 Ff|\x0 0|\\|\001\377|\400|\1|\|é|\X00",
        Type::Uuid => {
            "{A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11}|a0eebc999c0b4ef8bb6d6bb9bd380a11|\
             a0ee-bc99-9c0b-4ef8-bb6d-6bb9-bd38-0a11|a0eebc999c0b4ef8bb6d6bb9bd380a11-|a0eebc99||\
             {a0eebc999c0b4ef8bb6d6bb9bd380a11|g0eebc999c0b4ef8bb6d6bb9bd380a11"
        }
        Type::Date | Type::Time | Type::Timetz | Type::Timestamp | Type::Timestamptz => {
            "|x|now|today|tomorrow 10:00|yesterday|epoch|Infinity|allballs|2024-02-30|2023-02-29|2024-13-01|\
             0000-01-01|2024-1-5|24-01-05|01/02/03|1/18/1999|18/1/1999|1999.008|1999-008|19990108|990108|\
             January 8, 1999|8 Jan 1999|1999-Jan-08|Jan-08-1999|08-Jan-99|1999 Jan 8|Sept 3 2020|J2451187|\
             January 8, 99 BC|Fri Jan 08 04:05:06 1999 PST|2024-01-02T03:04:05Z|2024-01-02T03:04:05.678+05:30|\
             2024-01-02 03:04:05 -0800|2024-01-02 03:04:05+16|2024-01-02 03:04:05+05:30:15|20240102T030405|\
             20240102 030405-08|2024-07-02 03:04 Europe/Paris|2024-07-02 03:04 Mars/Base|2024-07-02 03:04 CEST|\
             2024-07-02 03:04 UTC+3|2024-07-02 03:04 Japan|2024-01-02 24:00:00|2024-01-02 24:00:01|\
             2024-01-02 23:59:60|2024-01-02 10:60|2024-01-02 12:00 AM|2024-01-02 1:05 pm|2024-01-02 13:00 PM|\
             2024-01-02 03:04:05.9999995|2024-01-02 03:04:05.1234565|2024-01|2024|04:05|040506|04:05 PM|\
             04:05:06-08|4:5:6.7|25:00|12|2024-01-02 2024-01-02|2024-01-02 10:00 10:00|4714-11-24 BC|\
             4714-11-23 BC|294276-12-31 12:00|294277-01-01|5874897-12-31|5874898-01-01|99999999999-01-01|\
             2024/01/02|2024.01.02|2024-01-02 é|2024-01-02T|1999-01-08 04:05:06 BC|04:05 PST|04:05 UTC|04:05 Europe/Paris|04:05Z"
        }
        Type::Interval => {
            "|x|1|1.5|-1.5 days|1 2|1 2:03|1-2|-1-2 3 4:05:06|1-12|@ 1 hour ago|1 day 1 day|1.5 months|\
             1.55 years|2 weeks 1.5 w|1d2h3m4s|1 h 30 min|10 ms 5 us|3 decades 2 centuries 1 millennium|\
             1 quarter|1:2.5|100:00|1:60|- 1 day|+1 day -1:00|1 yr 2 mons 3 secs|0.0000005 s|0.0000015 s|\
             2147483648 days|178956971 years|9223372036854775807 us|9223372036854775808 us|day|P1Y2M3DT4H5M6S|\
             P1.5W|PT-0.5S|P0001-02-03T04:05:06|P|PT|P1|P1H|p1d|1 hour 2:00|5 fortnights|.5 day|1 2 hours"
        }
        Type::Json | Type::Jsonb => concat!(
            r#"|nul|01|1.|+1|1e400|-0|[1,]|{"a"}|{a:1}|[1] 2|"\u0000"|"\ud83d\ude00"|"\x"|"\u001f\/\b"|"#,
            r#"{"bb":1,"c":2,"a":3}|NaN|'a'|[1 , [ ] ,{ }]"#
        ),
        Type::Array(Element::Int4 | Element::Text) => concat!(
            r#"|{|}|1|{1,}|{,}| { 1 , 2 } |{1}x|{{1},2}|{{1,2},{3}}|{"1"}|{"1"2}|{1"2"}|{nUlL}|{\1 2\ }|"#,
            "[2]={1,2}|[1:3]={1,2}|[2:1]={}|[-1:0][3:3]={{1},{2}}|[1:1]{1}|{{{{{{{1}}}}}}}|{{}}"
        ),
        Type::Inet | Type::Cidr => {
            "|x|10|10.1|10.1/16|10.1/24|10.1/23|128|192.168|192.168.1|224|224.1|240|1.2.3.4.5|256.0.0.1|010.0.0.1|1.2.3.4/33|\
             1.2.3.4/|1.2.3.4/+8| 1.2.3.4|1::2::3|::1/129|FE80::0001/128|1:2:3:4:5:6:7:8|1:0:2:0:3:0:4:0|::2|10.1.2.3/24"
        }
        Type::Char => r"abc|é|\351|\|\101|\8",
        Type::Int2Vector | Type::OidVector => "| 1  2 |1,2|x|70000",
        Type::Tid => "(1)|(1,65536)|1,2|(x,1)",
        Type::Regclass => {
            r#"PG_CLASS|"pg_class"| pg_catalog . pg_class |"PG_CLASS"|a b|a.|"|a.b.c.d|1259|1"#
        }
        Type::Regnamespace | Type::Regrole | Type::Regcollation | Type::Regconfig => {
            r#"x|"C"|simple|SIMPLE|"#
        }
        Type::Regtype => {
            r#"INT|integer[]|int[3][]|int ARRAY|char|"char"|char(3)|character varying(10)[]|float|float(5)|decimal(5,2)|timestamp(3) with time zone|time|double  precision|interval day to second|pg_catalog.text|"int4"|"int"|_bool|mood|mood[]|x|any x y|anyarray|23"#
        }
        Type::Regproc => "array_in|pg_catalog.now|lower x|abs|nothing",
        Type::Regprocedure => "abs(int4)|abs( numeric(5,2) )|pi()|\"left\"(text,int)|abs(text)|abs",
        Type::Regoper => "+|!!!!",
        Type::Regoperator => "+(int4,int8)|-(none,float8)|+(text,text)",
        _ => "x",
    };
    list.split('|').chain(values(ty)).collect()
}

/// Values that mean something to one function, for its argument at `position`.
pub fn special(function: &str, position: usize, ty: Type) -> Option<Vec<&'static str>> {
    let regex = function.starts_with("regexp_")
        || matches!(function, "~" | "!~" | "~*" | "!~*" | "substring");
    let (list, separator) = match (function, position) {
        (_, _) if regex && ty == Type::Int4 && function != "substring" => ("0|1|1|1|2|3|9", '|'),
        ("factorial", _) => ("-1|0|1|20|50|40000", '|'),
        ("array_fill", 1..) => ("{}|{2}|{2,3}|{0}|{-1}|{NULL}|{{1}}", '|'),
        ("sind" | "cosd" | "tand" | "cotd", _) => {
            ("0|-0|30|45|60|90|135|180|-180|270|-400.5|17|inf|nan", '|')
        }
        ("convert" | "convert_to" | "convert_from", _) if ty == Type::Name => ("UTF8|latin1", '|'),
        ("acldefault", 1) => ("6171", '|'),
        _ if ty != Type::Text => return None,
        ("to_regtype", _) => return Some(inputs(Type::Regtype)),
        ("to_regclass", _) => return Some(inputs(Type::Regclass)),
        ("parse_ident", _) => (r#"a|A.b| "A""b" . c |a.|.a|a b|1a|a$1.é|a.b(x)|""|"a"#, '|'),
        ("pg_size_bytes", _) => ("1|-1.5kB| 2 GB |1e3 bytes|1 x|kb|10000 PB|.5tb", '|'),
        ("unistr", _) => {
            (r"a|\0041\\|\+01F600|\u00e9\U00000041|\d83d\de00|\d83d|\12|\0000|\+110000", '|')
        }
        ("normalize" | "is_normalized", 0) => ("a|é|e\u{301}|ﬁ", '|'),
        ("normalize" | "is_normalized", 1) => ("NFC|nfd|NFKC|NFKD|x", '|'),
        ("jsonb_set_lax", 4) => ("use_json_null|delete_key|return_target|raise_exception|x", '|'),
        ("make_timestamptz", _) => ("UTC|Asia/Tokyo|+05:30|-3|5|x", '|'),
        ("to_number", 0) => {
            ("|1|12|-12|12-|+1.5| 1,234.567|$1,234.5|<12>|1234567|.5|x|12 34|0012", '|')
        }
        ("regexp_substr", 4) | ("regexp_count", 3) | ("regexp_instr" | "regexp_replace", 5) => {
            ("|i|g", '|')
        }
        ("extract" | "date_part" | "date_trunc", 0) => (
            "microseconds|milliseconds|second|minute|HOUR|day|week|month|quarter|year|decade|century|\
             millennium|dow|isodow|doy|isoyear|epoch|timezone|timezone_hour|timezone_minute|julian|x",
            '|',
        ),
        ("timezone", 0) | ("date_trunc", 2) => {
            ("UTC|asia/kolkata|Europe/London|PST|UTC+3|-02:30|EST5EDT|x", '|')
        }
        ("number" | "to_number", 1) => (
            "9|999|0000|90.09|9,999,999.99|FM9G999D999|FM990.900|$999.9%|FM999|099,999|999S||S999.9|9.99S|FMS0.9|FM9.99S|\
             MI999|999.9MI|FM999MI|SG99|PL999|999PR|FM9.99PR|L9,999.99|999th|FM99TH|RN|FMrn|(000) 00-00|\"No. \"99|.99|999FM|x",
            '|',
        ),
        ("to_char", 1) => (
            concat!(
                r#"|YYYY-MM-DD HH24:MI:SS.US|FMDay, FMMonth FMDDth YYYY BC|DAY month Mon dy YY Y YYY|HH12:MI am P.M. HH|"#,
                r#"IYYY-IW-ID IDDD IY DDD D W WW Q J|MS FF1 FF5 SSSS FMHH24 DDTH|TZ tz OF TZH:TZM|"Year \"" yyyy é\"|DD HH24:MI|RM FMrm CC Y,YYY TMMonth TMDy|YYYY YY MM DD DDD HH HH24 MI SS MS US"#
            ),
            '|',
        ),
        ("to_date" | "to_timestamp", 0) => (
            concat!(
                "|2024-02-29|2023-02-29|20240105|2024-01-05 13:04:05.12|2024/1/5  1:04 PM|5 January 2024|05-jan-99|",
                "2024-01-05T13:04 -03:30|2024 366|x|Fri 5th Jan 44 BC|2021-10-3"
            ),
            '|',
        ),
        ("to_date" | "to_timestamp", 1) => (
            concat!(
                "|YYYY-MM-DD|YYYYMMDD|YYYY-MM-DD HH24:MI:SS.MS|YYYY MM DD HH:MI AM|DD Month YYYY|DD-Mon-YY|",
                r#"YYYY-MM-DD"T"HH24:MI TZH:TZM|YYYY DDD|Dy DDth Mon YYYY BC|IYYY|IYYY-IW-ID|IYYY IW|YYYY-MM-DD HH24:MI:SS.FF1"#
            ),
            '|',
        ),
        ("encode" | "decode", 1) => ("hex|BASE64|escape|x", '|'),
        ("decode", 0) => (r"|00ff|YWJj|YQ==|YW Jj|YQ|\000a|!", '|'),
        ("format", 0) => (
            "%s|%I and %L|%%|%2$s %1$s %s|[%5s] [%-5s]|%|%z|%0$s|%s %s %s %s|plain|%*s|%2$-*1$s",
            '|',
        ),
        ("~~" | "!~~" | "~~*" | "!~~*" | "like_escape", 1) | ("like_escape", 0) => {
            (r"|%|_|a%|%c|%b%|a_c|_%_|%l_o%ö%|h_llo%|%\%%|a\\b|abc|%_ _%|a|%,_,%|%😀", '|')
        }
        ("substring", 2) => (r"\|#||ab", '|'),
        ("similar_to_escape", 0) => (r#"abc;%(b|d)%;a_c.;[%_]+;%\"o_b\"%;a,%;^$"#, ';'),
        ("regexp_replace", 2) => (r"|X|<\&>|\2\1|\\|\q", '|'),
        ("regexp_replace", 3) => ("|g|i|gi|z", '|'),
        (_, 2) if regex => ("|i|g|q|x|n|z", '|'),
        (_, 1) if regex => (
            r";a;^a.*c$;(a|ab)(c)?;b*;l+?;.*?,;a?(ab)?;(\w+) (\w+);[^a-c]+;[[:upper:]]{2};\d{1,2};\s+;\mw;É;(?i)abc;[],];[\w];(;a**;[z-a];\q;a{;,|,,;(l)\1;(?:b)(x)?;((a)|b)+;^(\w+?)(c|f)?$;\\",
            ';',
        ),
        _ => return None,
    };
    Some(list.split(separator).collect())
}
