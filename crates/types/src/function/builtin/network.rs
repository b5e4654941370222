//! Operators and functions on network addresses.

use crate::function::Call;
use crate::function::registry::Registry;
use crate::scalar::network::Network;
use crate::{Column, Error, Result, Type};

pub fn register(r: &mut Registry) {
    r.scalar(">>=(inet, inet) bool", |c| test(c, |a, b| a.covers(b)));
    r.scalar("<<=(inet, inet) bool", |c| test(c, |a, b| b.covers(a)));
    r.scalar(">>(inet, inet) bool", |c| test(c, |a, b| a.covers(b) && a.prefix < b.prefix));
    r.scalar("<<(inet, inet) bool", |c| test(c, |a, b| b.covers(a) && b.prefix < a.prefix));
    r.scalar("&&(inet, inet) bool", |c| test(c, |a, b| a.covers(b) || b.covers(a)));
    r.scalar("inet_same_family(inet, inet) bool", |c| test(c, |a, b| a.width == b.width));

    r.scalar("host(inet) text", |c| c.map1(|a| Ok(Network::of(a).host())));
    r.scalar("abbrev(inet) text", |c| c.map1(|a| Ok(Network::of(a).spell(Type::Inet))));
    r.scalar("masklen(inet) int4", |c| c.map1(|a| Ok(i64::from(Network::of(a).prefix))));
    r.scalar("family(inet) int4", |c| {
        c.map1(|a| Ok(if Network::of(a).width == 32 { 4i64 } else { 6 }))
    });

    r.scalar("network(inet) cidr", |c| change(c, Network::without_host));
    r.scalar("broadcast(inet) inet", |c| {
        change(c, |a| Network { address: a.address | a.host_bits(), ..a })
    });
    r.scalar("netmask(inet) inet", |c| {
        change(c, |a| Network { address: a.all_bits() ^ a.host_bits(), prefix: a.width, ..a })
    });
    r.scalar("hostmask(inet) inet", |c| {
        change(c, |a| Network { address: a.host_bits(), prefix: a.width, ..a })
    });
    r.scalar("set_masklen(inet, int4) inet", set_prefix);
    r.scalar("set_masklen(cidr, int4) cidr", set_prefix);
    r.scalar("inet_merge(inet, inet) cidr", |c| {
        c.map2(|a, b| {
            let (a, b) = same_family(a, b)?;
            let shared = (a.address ^ b.address).leading_zeros() as u8 - (128 - a.width);
            Ok(Network { prefix: shared.min(a.prefix).min(b.prefix), ..a }.without_host().encode())
        })
    });

    r.scalar("~(inet) inet", |c| change(c, |a| Network { address: a.address ^ a.all_bits(), ..a }));
    r.scalar("&(inet, inet) inet", |c| combine(c, |a, b| a & b));
    r.scalar("|(inet, inet) inet", |c| combine(c, |a, b| a | b));
    r.scalar("+(inet, int8) inet", |c| c.map2(|a, by: i64| advance(a, by.into())));
    r.scalar("+(int8, inet) inet", |c| c.map2(|by: i64, a| advance(a, by.into())));
    r.scalar("-(inet, int8) inet", |c| c.map2(|a, by: i64| advance(a, -i128::from(by))));
    r.scalar("-(inet, inet) int8", |c| {
        c.map2(|a, b| {
            let (a, b) = same_family(a, b)?;
            i64::try_from(a.address.wrapping_sub(b.address) as i128).map_err(|_| out_of_range())
        })
    });
}

fn test(c: &Call, holds: fn(Network, Network) -> bool) -> Result<Column> {
    c.map2(|a, b| Ok(holds(Network::of(a), Network::of(b))))
}

fn change(c: &Call, compute: fn(Network) -> Network) -> Result<Column> {
    c.map1(|a| Ok(compute(Network::of(a)).encode()))
}

fn same_family(a: &[u8], b: &[u8]) -> Result<(Network, Network)> {
    if a.len() != b.len() {
        bail!(INVALID_PARAMETER_VALUE, "cannot combine addresses from different families");
    }
    Ok((Network::of(a), Network::of(b)))
}

fn combine(c: &Call, bits: fn(u128, u128) -> u128) -> Result<Column> {
    c.map2(|a, b| {
        let (a, b) = same_family(a, b)?;
        let (address, prefix) = (bits(a.address, b.address), a.prefix.max(b.prefix));
        Ok(Network { address, prefix, ..a }.encode())
    })
}

fn set_prefix(c: &Call) -> Result<Column> {
    c.map2(|network, length: i64| {
        let mut network = Network::of(network);
        network.prefix = match u8::try_from(length) {
            Ok(prefix) if prefix <= network.width => prefix,
            _ if length == -1 => network.width,
            _ => bail!(INVALID_PARAMETER_VALUE, "invalid mask length: {length}"),
        };
        Ok(if c.result == Type::Cidr { network.without_host() } else { network }.encode())
    })
}

fn advance(network: &[u8], by: i128) -> Result<Vec<u8>> {
    let network = Network::of(network);
    let address = network.address.checked_add_signed(by).filter(|&sum| sum <= network.all_bits());
    Ok(Network { address: address.ok_or_else(out_of_range)?, ..network }.encode())
}

fn out_of_range() -> Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "result is out of range")
}
