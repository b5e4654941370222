//! `inet` and `cidr`. A value is the length of its prefix, then its 4 or 16 bytes of address.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

use crate::{Error, Result, Type};

/// The numbers of the address families in the binary form.
const FAMILY_V4: u8 = 2;
const FAMILY_V6: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Network {
    pub address: u128,
    /// The bits in an address: 32 or 128.
    pub width: u8,
    pub prefix: u8,
}

impl Network {
    pub fn decode(bytes: &[u8]) -> Option<Network> {
        let (&prefix, octets) = bytes.split_first()?;
        let width = matches!(octets.len(), 4 | 16).then(|| 8 * octets.len() as u8)?;
        let address = octets.iter().fold(0, |address, &octet| address << 8 | u128::from(octet));
        (prefix <= width).then_some(Network { address, width, prefix })
    }

    /// Opens a value, whose bytes were either encoded here or checked when their row was decoded.
    pub fn of(bytes: &[u8]) -> Network {
        Network::decode(bytes).expect("a network value is well formed")
    }

    pub fn encode(self) -> Vec<u8> {
        [&[self.prefix], &self.address.to_be_bytes()[16 - usize::from(self.width / 8)..]].concat()
    }

    /// The highest address of the family.
    pub fn all_bits(self) -> u128 {
        u128::MAX >> (128 - self.width)
    }

    pub fn host_bits(self) -> u128 {
        self.all_bits().unbounded_shr(self.prefix.into())
    }

    pub fn without_host(self) -> Network {
        Network { address: self.address & !self.host_bits(), ..self }
    }

    /// Whether this network holds, or is, the other.
    pub fn covers(self, other: Network) -> bool {
        self.width == other.width
            && self.prefix <= other.prefix
            && (self.address ^ other.address) & !self.host_bits() == 0
    }

    /// By family, then by the bits of the prefix, a shorter one first, then by the whole address.
    pub fn sort_key(self) -> Vec<u8> {
        let bits = (1..=self.prefix).map(|at| 3 + (self.address >> (self.width - at) & 1) as u8);
        [self.width].into_iter().chain(bits).chain([2]).chain(self.encode()).collect()
    }

    pub fn parse(ty: Type, input: &str) -> Result<Network> {
        let network = read(ty, input).ok_or_else(|| Error::invalid_input(ty, input))?;
        if ty == Type::Cidr && network != network.without_host() {
            return Err(error!(INVALID_TEXT_REPRESENTATION, "invalid cidr value: \"{input}\"")
                .with_detail("Value has bits set to right of mask."));
        }
        Ok(network)
    }

    /// The text form. That of an `inet` leaves out a prefix that is the whole address.
    pub fn spell(self, ty: Type) -> String {
        if ty == Type::Inet && self.prefix == self.width { self.host() } else { self.to_string() }
    }

    pub fn host(self) -> String {
        let low = Ipv4Addr::from_bits(self.address as u32);
        match self.address {
            _ if self.width == 32 => low.to_string(),
            0x1_0000..=0xFFFF_FFFF => format!("::{low}"),
            address => Ipv6Addr::from_bits(address).to_string(),
        }
    }

    pub fn parse_binary(ty: Type, bytes: &[u8]) -> Result<Network> {
        let network = match *bytes {
            [FAMILY_V4, prefix, _, len @ 4, ref octets @ ..]
            | [FAMILY_V6, prefix, _, len @ 16, ref octets @ ..]
                if octets.len() == usize::from(len) =>
            {
                Network::decode(&[&[prefix], octets].concat())
            }
            _ => None,
        };
        network
            .filter(|&network| ty == Type::Inet || network == network.without_host())
            .ok_or_else(|| Error::invalid_binary(ty))
    }

    pub fn write_binary(self, ty: Type, out: &mut Vec<u8>) {
        let family = if self.width == 32 { FAMILY_V4 } else { FAMILY_V6 };
        out.extend([family, self.prefix, (ty == Type::Cidr).into(), self.width / 8]);
        out.extend(&self.encode()[1..]);
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.host(), self.prefix)
    }
}

fn read(ty: Type, input: &str) -> Option<Network> {
    let number = |digits: &str| digits.parse::<u8>().ok().filter(|_| !digits.starts_with('+'));
    let (address, prefix) = match input.split_once('/') {
        Some((address, prefix)) => (address, Some(number(prefix)?)),
        None => (input, None),
    };
    if address.contains(':') {
        let octets = address.parse::<Ipv6Addr>().ok()?.octets();
        return Network::decode(&[&[prefix.unwrap_or(128)], &octets[..]].concat());
    }
    let mut octets = address.splitn(4, '.').map(number).collect::<Option<Vec<_>>>()?;
    let given = 8 * octets.len() as u8;
    let prefix = match (prefix, octets[0]) {
        (Some(prefix), _) => (ty == Type::Cidr || prefix < given + 8).then_some(prefix)?,
        (None, _) if ty == Type::Inet => (given == 32).then_some(32)?,
        // Without a prefix, a network has that of its class, or as many bits as were written.
        (None, 224) if given == 8 => 4,
        (None, 0..128 | 224..240) => given,
        (None, 128..192) => given.max(16),
        (None, 192..224) => given.max(24),
        (None, 240..) => 32,
    };
    octets.resize(4, 0);
    octets.insert(0, prefix);
    Network::decode(&octets)
}
