//! Common shapes of statement, one at a time, on data that fits in memory.

use std::{
    cell::RefCell,
    collections::HashMap,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use postgres::{Client, NoTls};
use rand::RngExt;

use crate::{
    contest::{Contest, Figure},
    dataset::{Dataset, row, text, text_rows},
};

const ORDERS_PER_CUSTOMER: u32 = 10;
const PRODUCTS: u32 = 1_000;
const LEAST_RUNS: usize = 3;
const TIME_PER_SHAPE: Duration = Duration::from_secs(1);

/// `#` stands for a number below 1,000 that differs from run to run.
const SHAPES: &[(&str, &str)] = &[
    ("key range, 1,000 rows", "SELECT * FROM orders WHERE id > # * 50 AND id <= # * 50 + 1000"),
    ("index range, 1,000 rows", "SELECT * FROM orders WHERE customer BETWEEN # * 9 AND # * 9 + 99"),
    (
        "index order with LIMIT",
        "SELECT * FROM orders WHERE customer > # ORDER BY customer, id LIMIT 50",
    ),
    (
        "IN list",
        "SELECT * FROM orders WHERE id IN (#1, #12, #23, #34, #45, #56, #67, #78, #89, #90)",
    ),
    (
        "join of one customer",
        "SELECT c.name, p.name, o.total FROM customers c JOIN orders o ON o.customer = c.id
         JOIN products p ON p.id = o.product WHERE c.id = # + 1",
    ),
    (
        "join of three tables",
        "SELECT c.region, p.kind, sum(o.total) FROM customers c JOIN orders o ON o.customer = c.id
         JOIN products p ON p.id = o.product GROUP BY 1, 2",
    ),
    (
        "anti-join",
        "SELECT count(*) FROM customers c
         WHERE NOT EXISTS (SELECT FROM orders o WHERE o.customer = c.id AND o.quantity = 1)",
    ),
    (
        "correlated subquery",
        "SELECT c.id, (SELECT max(total) FROM orders o WHERE o.customer = c.id) FROM customers c
         WHERE c.id BETWEEN # AND # + 500",
    ),
    ("count", "SELECT count(*) FROM orders"),
    ("filtered scan", "SELECT id FROM orders WHERE note LIKE '%abc%' AND quantity > 2"),
    (
        "aggregate, few groups",
        "SELECT quantity, count(*), sum(total), avg(total * quantity), max(day) FROM orders GROUP BY 1",
    ),
    (
        "aggregate, many groups",
        "SELECT customer, sum(total) FROM orders GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
    ),
    ("count of distinct values", "SELECT count(DISTINCT total) FROM orders"),
    ("top ten", "SELECT * FROM orders ORDER BY total DESC, id LIMIT 10"),
    ("sort of all rows", "SELECT id, note FROM orders ORDER BY note, id"),
    (
        "window",
        "SELECT sum(place * total) FROM (SELECT total,
         rank() OVER (PARTITION BY product ORDER BY day) AS place FROM orders) ranked",
    ),
    (
        "INSERT of 10,000 rows",
        "INSERT INTO archive (customer, total, note)
         SELECT customer, total, note FROM orders WHERE id > # AND id <= # + 10000",
    ),
    (
        "UPDATE of 10,000 rows",
        "UPDATE orders SET quantity = quantity + 1 WHERE id > # AND id <= # + 10000",
    ),
];

#[derive(clap::Args)]
#[command(mut_arg("memory", |arg| arg.default_value("1GB")))]
pub struct Args {
    /// The rows in the largest table
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(100_000..))]
    orders: u32,
    /// Run only the shapes whose names contain this
    #[arg(long, value_name = "TEXT", default_value = "")]
    shapes: String,
    #[command(flatten)]
    contest: Contest,
}

pub fn run(args: &Args) -> Result<()> {
    let answers = RefCell::new(HashMap::new());
    let title = format!("statements, median ms, {} orders", args.orders);
    args.contest.hold(&title, &dataset(args.orders)?, |url| {
        let mut client = Client::connect(url, NoTls)?;
        client.batch_execute("SET work_mem = '128MB'; ANALYZE")?;
        let mut measure = |&(name, sql): &(&'static str, &str)| {
            let mut rows = text_rows(&mut client, &sql.replace('#', "1"))?;
            rows.sort();
            let is_same = *answers.borrow_mut().entry(name).or_insert_with(|| rows.clone()) == rows;
            ensure!(is_same, "the two systems answer differently: {sql}");
            Ok(Figure::new(name, median_milliseconds(&mut client, sql)?, 2))
        };
        SHAPES.iter().filter(|(name, _)| name.contains(&args.shapes)).map(&mut measure).collect()
    })
}

fn median_milliseconds(client: &mut Client, sql: &str) -> Result<f64> {
    let (begun, mut times) = (Instant::now(), Vec::new());
    while times.len() < LEAST_RUNS || begun.elapsed() < TIME_PER_SHAPE {
        let sql = sql.replace('#', &(times.len() * 617 % 1000).to_string());
        let start = Instant::now();
        client.batch_execute(&sql).context(sql)?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64() * 1e3)
}

fn dataset(orders: u32) -> Result<Dataset> {
    let customers = orders / ORDERS_PER_CUSTOMER;
    let mut dataset = Dataset::default();
    dataset
        .table("customers", "id int, name text, region int", |out, rng| {
            for id in 1..=customers {
                row!(out, id, text(rng, 10..=30), rng.random_range(0..20));
            }
            Ok(())
        })?
        .primary_key("id")
        .table("products", "id int, name text, kind int", |out, rng| {
            for id in 1..=PRODUCTS {
                row!(out, id, text(rng, 10..=30), id % 7);
            }
            Ok(())
        })?
        .primary_key("id")
        .table(
            "orders",
            "id int, customer int, product int, quantity int, total numeric(10, 2), day date, note text",
            |out, rng| {
                for id in 1..=orders {
                    let [customer, product, quantity, cents, month, day] =
                        [customers, PRODUCTS, 9, 100_000, 12, 28].map(|most| rng.random_range(1..=most));
                    let (total, day) = (f64::from(cents) / 100.0, format!("2024-{month}-{day}"));
                    row!(out, id, customer, product, quantity, total, day, text(rng, 20..=60));
                }
                Ok(())
            },
        )?
        .primary_key("id")
        .index("customer")
        .table("archive", "id bigserial, customer int, total numeric(10, 2), note text", |_, _| Ok(()))?
        .primary_key("id");
    Ok(dataset)
}
