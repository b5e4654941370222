//! TPC-C's schema and first rows (clauses 1.3 and 4.3).

use std::io;

use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::SliceRandom};

use super::{CUSTOMERS, DISTRICTS, ITEMS, skewed, surname};
use crate::dataset::{Dataset, NULL, row, text};

const FIRST_UNDELIVERED: i32 = 2101;
const FIRST_PAYMENT: i32 = 1000;
const OPENING_DAY: &str = "2025-01-01 00:00:00";
/// NURand's constant for surnames at loading. The one for running differs from it by 66.
const SURNAME_SHIFT: i32 = 157;

const WAREHOUSE: &str = "w_id int, w_name varchar(10), w_street_1 varchar(20), w_street_2 varchar(20), \
    w_city varchar(20), w_state char(2), w_zip char(9), w_tax int, w_ytd bigint";
const DISTRICT: &str = "d_w_id int, d_id int, d_name varchar(10), d_street_1 varchar(20), d_street_2 varchar(20), \
    d_city varchar(20), d_state char(2), d_zip char(9), d_tax int, d_ytd bigint, d_next_o_id int";
const CUSTOMER: &str = "c_w_id int, c_d_id int, c_id int, c_first varchar(16), c_middle char(2), c_last varchar(16), \
    c_street_1 varchar(20), c_street_2 varchar(20), c_city varchar(20), c_state char(2), c_zip char(9), \
    c_phone char(16), c_since timestamp, c_credit char(2), c_credit_lim bigint, c_discount int, c_balance bigint, \
    c_ytd_payment bigint, c_payment_cnt int, c_delivery_cnt int, c_data varchar(500)";
const HISTORY: &str = "h_c_w_id int, h_c_d_id int, h_c_id int, h_w_id int, h_d_id int, h_date timestamp, \
    h_amount bigint, h_data varchar(24)";
const ORDERS: &str = "o_w_id int, o_d_id int, o_id int, o_c_id int, o_entry_d timestamp, o_carrier_id int, \
    o_ol_cnt int, o_all_local boolean";
const NEW_ORDER: &str = "no_w_id int, no_d_id int, no_o_id int";
const ORDER_LINE: &str = "ol_w_id int, ol_d_id int, ol_o_id int, ol_number int, ol_i_id int, ol_supply_w_id int, \
    ol_delivery_d timestamp, ol_quantity int, ol_amount int, ol_dist_info char(24)";
const ITEM: &str = "i_id int, i_im_id int, i_name varchar(24), i_price int, i_data varchar(50)";
const STOCK: &str = "s_w_id int, s_i_id int, s_quantity int, s_dist_01 char(24), s_dist_02 char(24), \
    s_dist_03 char(24), s_dist_04 char(24), s_dist_05 char(24), s_dist_06 char(24), s_dist_07 char(24), \
    s_dist_08 char(24), s_dist_09 char(24), s_dist_10 char(24), s_ytd int, s_order_cnt int, s_remote_cnt int, \
    s_data varchar(50)";

pub fn dataset(warehouses: i32) -> io::Result<Dataset> {
    let mut dataset = Dataset::default();
    add_places(&mut dataset, warehouses)?;
    add_customers(&mut dataset, warehouses)?;
    add_orders(&mut dataset, warehouses)?;
    add_goods(&mut dataset, warehouses)?;
    Ok(dataset)
}

fn districts(warehouses: i32) -> impl Iterator<Item = (i32, i32)> {
    (1..=warehouses)
        .flat_map(|warehouse| (1..=DISTRICTS).map(move |district| (warehouse, district)))
}

/// The keys of all customers, which are also those of all first orders.
fn customers(warehouses: i32) -> impl Iterator<Item = (i32, i32, i32)> {
    districts(warehouses)
        .flat_map(|(warehouse, district)| (1..=CUSTOMERS).map(move |id| (warehouse, district, id)))
}

/// Five columns: two streets, city, state and zip code.
fn address(rng: &mut SmallRng) -> String {
    let lines = [10..=20, 10..=20, 10..=20, 2..=2].map(|lengths| text(rng, lengths)).join("\t");
    format!("{lines}\t{:04}11111", rng.random_range(0..10_000))
}

fn product_data(rng: &mut SmallRng) -> String {
    let mut data = text(rng, 26..=50);
    if rng.random_ratio(1, 10) {
        let at = rng.random_range(0..=data.len() - 8);
        data.replace_range(at..at + 8, "ORIGINAL");
    }
    data
}

fn add_places(dataset: &mut Dataset, warehouses: i32) -> io::Result<()> {
    dataset
        .table("warehouse", WAREHOUSE, |out, rng| {
            for warehouse in 1..=warehouses {
                let takings = DISTRICTS * CUSTOMERS * FIRST_PAYMENT;
                row!(
                    out,
                    warehouse,
                    text(rng, 6..=10),
                    address(rng),
                    rng.random_range(0..=2000),
                    takings
                );
            }
            Ok(())
        })?
        .primary_key("w_id")
        .table("district", DISTRICT, |out, rng| {
            for (warehouse, district) in districts(warehouses) {
                let (tax, takings) = (rng.random_range(0..=2000), CUSTOMERS * FIRST_PAYMENT);
                row!(
                    out,
                    warehouse,
                    district,
                    text(rng, 6..=10),
                    address(rng),
                    tax,
                    takings,
                    CUSTOMERS + 1
                );
            }
            Ok(())
        })?
        .primary_key("d_w_id, d_id");
    Ok(())
}

fn add_customers(dataset: &mut Dataset, warehouses: i32) -> io::Result<()> {
    dataset
        .table("customer", CUSTOMER, |out, rng| {
            for (warehouse, district, id) in customers(warehouses) {
                let last = surname(if id <= 1000 {
                    id - 1
                } else {
                    skewed(rng, 255, SURNAME_SHIFT, 0, 999)
                });
                let phone = format!("{:016}", rng.random_range(0..10u64.pow(16)));
                let credit = if rng.random_ratio(1, 10) { "BC" } else { "GC" };
                write!(
                    out,
                    "{warehouse}\t{district}\t{id}\t{}\tOE\t{last}\t{}\t",
                    text(rng, 8..=16),
                    address(rng)
                )?;
                let (discount, data) = (rng.random_range(0..=5000), text(rng, 300..=500));
                row!(
                    out,
                    phone,
                    OPENING_DAY,
                    credit,
                    5_000_000,
                    discount,
                    -FIRST_PAYMENT,
                    FIRST_PAYMENT,
                    1,
                    0,
                    data
                );
            }
            Ok(())
        })?
        .primary_key("c_w_id, c_d_id, c_id")
        .index("c_w_id, c_d_id, c_last, c_first")
        .table("history", HISTORY, |out, rng| {
            for (warehouse, district, id) in customers(warehouses) {
                row!(
                    out,
                    warehouse,
                    district,
                    id,
                    warehouse,
                    district,
                    OPENING_DAY,
                    FIRST_PAYMENT,
                    text(rng, 12..=24)
                );
            }
            Ok(())
        })?;
    Ok(())
}

fn add_orders(dataset: &mut Dataset, warehouses: i32) -> io::Result<()> {
    // Two tables must agree on how many lines each order has.
    let line_counts =
        || SmallRng::seed_from_u64(u64::MAX).random_iter::<u32>().map(|number| 5 + number % 11);
    dataset
        .table("orders", ORDERS, |out, rng| {
            let mut buyers: Vec<_> = (1..=CUSTOMERS).collect();
            for ((warehouse, district, id), lines) in customers(warehouses).zip(line_counts()) {
                if id == 1 {
                    buyers.shuffle(rng);
                }
                let carrier = if id < FIRST_UNDELIVERED {
                    &rng.random_range(1..=10).to_string()
                } else {
                    NULL
                };
                row!(
                    out,
                    warehouse,
                    district,
                    id,
                    buyers[id as usize - 1],
                    OPENING_DAY,
                    carrier,
                    lines,
                    true
                );
            }
            Ok(())
        })?
        .primary_key("o_w_id, o_d_id, o_id")
        .index("o_w_id, o_d_id, o_c_id, o_id")
        .table("new_order", NEW_ORDER, |out, _| {
            for (warehouse, district, id) in
                customers(warehouses).filter(|&(.., id)| id >= FIRST_UNDELIVERED)
            {
                row!(out, warehouse, district, id);
            }
            Ok(())
        })?
        .primary_key("no_w_id, no_d_id, no_o_id")
        .table("order_line", ORDER_LINE, |out, rng| {
            for ((warehouse, district, id), lines) in customers(warehouses).zip(line_counts()) {
                for line in 1..=lines {
                    let (delivered, amount) = if id < FIRST_UNDELIVERED {
                        (OPENING_DAY, 0)
                    } else {
                        (NULL, rng.random_range(1..=999_999))
                    };
                    let item = rng.random_range(1..=ITEMS);
                    row!(
                        out,
                        warehouse,
                        district,
                        id,
                        line,
                        item,
                        warehouse,
                        delivered,
                        5,
                        amount,
                        text(rng, 24..=24)
                    );
                }
            }
            Ok(())
        })?
        .primary_key("ol_w_id, ol_d_id, ol_o_id, ol_number");
    Ok(())
}

fn add_goods(dataset: &mut Dataset, warehouses: i32) -> io::Result<()> {
    dataset
        .table("item", ITEM, |out, rng| {
            for item in 1..=ITEMS {
                let (image, price) = (rng.random_range(1..=10_000), rng.random_range(100..=10_000));
                row!(out, item, image, text(rng, 14..=24), price, product_data(rng));
            }
            Ok(())
        })?
        .primary_key("i_id")
        .table("stock", STOCK, |out, rng| {
            for warehouse in 1..=warehouses {
                for item in 1..=ITEMS {
                    let per_district =
                        [(); DISTRICTS as usize].map(|()| text(rng, 24..=24)).join("\t");
                    row!(
                        out,
                        warehouse,
                        item,
                        rng.random_range(10..=100),
                        per_district,
                        0,
                        0,
                        0,
                        product_data(rng)
                    );
                }
            }
            Ok(())
        })?
        .primary_key("s_w_id, s_i_id");
    Ok(())
}
