//! TPC-C's tables, five transactions and consistency conditions, with no keying or thinking time.
//! Money is in cents and rates are in hundredths of a percent. These are not audited TPC-C results.

mod tables;
mod transactions;

use std::io;

use anyhow::Result;
use rand::{RngExt, rngs::SmallRng};

use super::{End, Session, Workload};
use crate::dataset::Dataset;
use transactions::Terminal;

const ITEMS: i32 = 100_000;
const DISTRICTS: i32 = 10;
/// In each district. Each starts with one order.
const CUSTOMERS: i32 = 3000;

#[derive(Clone, Copy, clap::Args)]
pub struct Tpcc {
    /// The number of warehouses
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(i32).range(1..))]
    pub(super) warehouses: i32,
}

#[derive(Clone, Copy)]
pub enum Kind {
    NewOrder,
    Payment,
    OrderStatus,
    Delivery,
    StockLevel,
}

/// The specification's NURand: a skewed choice from `low..=high`.
fn skewed(rng: &mut SmallRng, mask: i32, shift: i32, low: i32, high: i32) -> i32 {
    ((rng.random_range(0..=mask) | rng.random_range(low..=high)) + shift) % (high - low + 1) + low
}

/// One of a thousand surnames.
fn surname(number: i32) -> String {
    const SYLLABLES: [&str; 10] =
        ["BAR", "OUGHT", "ABLE", "PRI", "PRES", "ESE", "ANTI", "CALLY", "ATION", "EING"];
    [100, 10, 1].map(|place| SYLLABLES[(number / place % 10) as usize]).concat()
}

impl Workload for Tpcc {
    type Kind = Kind;
    const MIX: &[(Kind, u32)] = &[
        (Kind::NewOrder, 45),
        (Kind::Payment, 43),
        (Kind::OrderStatus, 4),
        (Kind::Delivery, 4),
        (Kind::StockLevel, 4),
    ];

    fn title(self) -> String {
        format!("TPC-C, {} warehouses", self.warehouses)
    }

    fn dataset(self) -> io::Result<Dataset> {
        tables::dataset(self.warehouses)
    }

    async fn script(
        self,
        kind: Kind,
        client: u32,
        session: &mut Session,
        rng: &mut SmallRng,
    ) -> Result<End> {
        let (client, warehouses) = (client as i32, self.warehouses);
        let mut terminal = Terminal { session, rng, warehouses, home: client % warehouses + 1 };
        match kind {
            Kind::NewOrder => return terminal.new_order().await,
            Kind::Payment => terminal.payment().await?,
            Kind::OrderStatus => terminal.order_status().await?,
            Kind::Delivery => terminal.delivery().await?,
            Kind::StockLevel => terminal.stock_level(client / warehouses % DISTRICTS + 1).await?,
        }
        Ok(End::Commit(0))
    }

    /// Conditions 1 to 4, 8 and 9 of clause 3.3.2, and that every acknowledged order is there.
    fn conditions(self, new_orders: i64) -> Vec<(String, String)> {
        let per = |keys: &str, value: &str, table: &str| {
            format!("SELECT {keys}, {value} FROM {table} GROUP BY {keys} ORDER BY {keys}")
        };
        let warehouse_takings = per("w_id", "sum(w_ytd)", "warehouse");
        let last_order = per("d_w_id, d_id", "max(d_next_o_id) - 1", "district");
        let orders = i64::from(self.warehouses) * i64::from(DISTRICTS * CUSTOMERS) + new_orders;
        vec![
            (warehouse_takings.clone(), per("d_w_id", "sum(d_ytd)", "district")),
            (last_order.clone(), per("o_w_id, o_d_id", "max(o_id)", "orders")),
            (last_order, per("no_w_id, no_d_id", "max(no_o_id)", "new_order")),
            (
                per("no_w_id, no_d_id", "max(no_o_id) - min(no_o_id) + 1", "new_order"),
                per("no_w_id, no_d_id", "count(*)", "new_order"),
            ),
            (
                per("o_w_id, o_d_id", "sum(o_ol_cnt)", "orders"),
                per("ol_w_id, ol_d_id", "count(*)", "order_line"),
            ),
            (warehouse_takings, per("h_w_id", "sum(h_amount)", "history")),
            (
                per("d_w_id, d_id", "sum(d_ytd)", "district"),
                per("h_w_id, h_d_id", "sum(h_amount)", "history"),
            ),
            ("SELECT count(*) FROM orders".into(), format!("SELECT {orders}")),
        ]
    }
}
