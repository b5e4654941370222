//! TPC-C's five transactions (clauses 2.4 to 2.8).

use anyhow::{Context, Result};
use rand::{RngExt, rngs::SmallRng};

use super::{CUSTOMERS, DISTRICTS, ITEMS, skewed, surname};
use crate::oltp::{End, Session};

/// NURand's constants for this run.
const SURNAME_SHIFT: i32 = 223;
const CUSTOMER_SHIFT: i32 = 259;
const ITEM_SHIFT: i32 = 7911;

pub struct Terminal<'a> {
    pub session: &'a mut Session,
    pub rng: &'a mut SmallRng,
    pub warehouses: i32,
    pub home: i32,
}

/// Lines sort by item, so that two orders lock their stock in the same order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Line {
    item: i32,
    supplier: i32,
    quantity: i32,
}

impl Terminal<'_> {
    fn district(&mut self) -> i32 {
        self.rng.random_range(1..=DISTRICTS)
    }

    fn customer(&mut self) -> i32 {
        skewed(self.rng, 1023, CUSTOMER_SHIFT, 1, CUSTOMERS)
    }

    /// The home warehouse, or `percent` times in a hundred another.
    fn warehouse(&mut self, percent: u32) -> i32 {
        if self.warehouses == 1 || !self.rng.random_ratio(percent, 100) {
            return self.home;
        }
        (self.home - 1 + self.rng.random_range(1..self.warehouses)) % self.warehouses + 1
    }

    /// Three times in five by surname, taking the middle one of those who share it.
    async fn find_customer(&mut self, warehouse: i32, district: i32) -> Result<i32> {
        if self.rng.random_ratio(2, 5) {
            return Ok(self.customer());
        }
        let last = surname(skewed(self.rng, 255, SURNAME_SHIFT, 0, 999));
        let sql = "SELECT c_id FROM customer WHERE c_w_id = $1 AND c_d_id = $2 AND c_last = $3 ORDER BY c_first";
        let rows = self.session.query(sql, &[&warehouse, &district, &last]).await?;
        Ok(rows
            .get(rows.len().saturating_sub(1) / 2)
            .context("no customer has the surname")?
            .try_get(0)?)
    }

    pub async fn new_order(&mut self) -> Result<End> {
        let (home, district, customer) = (self.home, self.district(), self.customer());
        let mut lines: Vec<_> = (0..self.rng.random_range(5..=15))
            .map(|_| Line {
                item: skewed(self.rng, 8191, ITEM_SHIFT, 1, ITEMS),
                supplier: self.warehouse(1),
                quantity: self.rng.random_range(1..=10),
            })
            .collect();
        if self.rng.random_ratio(1, 100) {
            lines[0].item = ITEMS + 1;
        }
        lines.sort();
        let all_local = lines.iter().all(|line| line.supplier == home);

        let session = &mut *self.session;
        session.one("SELECT w_tax FROM warehouse WHERE w_id = $1", &[&home]).await?;
        let sql = "SELECT c_discount, c_last, c_credit FROM customer WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = $3";
        session.one(sql, &[&home, &district, &customer]).await?;
        let sql =
            "SELECT d_next_o_id, d_tax FROM district WHERE d_w_id = $1 AND d_id = $2 FOR UPDATE";
        let order: i32 = session.one(sql, &[&home, &district]).await?.try_get(0)?;
        let sql = "UPDATE district SET d_next_o_id = $3 WHERE d_w_id = $1 AND d_id = $2";
        session.execute(sql, &[&home, &district, &(order + 1)]).await?;
        let sql = "INSERT INTO orders VALUES ($1, $2, $3, $4, CURRENT_TIMESTAMP, NULL, $5, $6)";
        session
            .execute(sql, &[&home, &district, &order, &customer, &(lines.len() as i32), &all_local])
            .await?;
        session
            .execute("INSERT INTO new_order VALUES ($1, $2, $3)", &[&home, &district, &order])
            .await?;

        for (number, Line { item, supplier, quantity }) in (1i32..).zip(lines) {
            let found = session
                .query("SELECT i_price, i_name, i_data FROM item WHERE i_id = $1", &[&item])
                .await?;
            let Some(found) = found.first() else { return Ok(End::Rollback) };
            let amount = quantity * found.try_get::<_, i32>(0)?;

            let sql = "SELECT s_quantity, s_dist_01, s_dist_02, s_dist_03, s_dist_04, s_dist_05, s_dist_06, s_dist_07, \
                s_dist_08, s_dist_09, s_dist_10, s_data FROM stock WHERE s_w_id = $1 AND s_i_id = $2 FOR UPDATE";
            let stock = session.one(sql, &[&supplier, &item]).await?;
            let left = stock.try_get::<_, i32>(0)? - quantity;
            let left = if left < 10 { left + 91 } else { left };
            let sql = "UPDATE stock SET s_quantity = $3, s_ytd = s_ytd + $4, s_order_cnt = s_order_cnt + 1, \
                s_remote_cnt = s_remote_cnt + $5 WHERE s_w_id = $1 AND s_i_id = $2";
            session
                .execute(sql, &[&supplier, &item, &left, &quantity, &i32::from(supplier != home)])
                .await?;

            let info: &str = stock.try_get(district as usize)?;
            let sql = "INSERT INTO order_line VALUES ($1, $2, $3, $4, $5, $6, NULL, $7, $8, $9)";
            session
                .execute(
                    sql,
                    &[
                        &home, &district, &order, &number, &item, &supplier, &quantity, &amount,
                        &info,
                    ],
                )
                .await?;
        }
        Ok(End::Commit(1))
    }

    pub async fn payment(&mut self) -> Result<()> {
        let (home, district, payer_warehouse) = (self.home, self.district(), self.warehouse(15));
        let payer_district = if payer_warehouse == home { district } else { self.district() };
        let amount: i64 = self.rng.random_range(100..=500_000);

        self.session
            .execute("UPDATE warehouse SET w_ytd = w_ytd + $2 WHERE w_id = $1", &[&home, &amount])
            .await?;
        let sql = "SELECT w_name, w_street_1, w_street_2, w_city, w_state, w_zip FROM warehouse WHERE w_id = $1";
        let warehouse_name: String = self.session.one(sql, &[&home]).await?.try_get(0)?;
        let sql = "UPDATE district SET d_ytd = d_ytd + $3 WHERE d_w_id = $1 AND d_id = $2";
        self.session.execute(sql, &[&home, &district, &amount]).await?;
        let sql = "SELECT d_name, d_street_1, d_street_2, d_city, d_state, d_zip FROM district \
            WHERE d_w_id = $1 AND d_id = $2";
        let district_name: String = self.session.one(sql, &[&home, &district]).await?.try_get(0)?;

        let payer = self.find_customer(payer_warehouse, payer_district).await?;
        let session = &mut *self.session;
        let sql = "UPDATE customer SET c_balance = c_balance - $4, c_ytd_payment = c_ytd_payment + $4, \
            c_payment_cnt = c_payment_cnt + 1 WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = $3";
        session.execute(sql, &[&payer_warehouse, &payer_district, &payer, &amount]).await?;
        let sql = "SELECT c_credit, c_first, c_middle, c_last, c_street_1, c_street_2, c_city, c_state, c_zip, c_phone, \
            c_since, c_credit_lim, c_discount, c_balance FROM customer WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = $3";
        if session
            .one(sql, &[&payer_warehouse, &payer_district, &payer])
            .await?
            .try_get::<_, &str>(0)?
            == "BC"
        {
            let note =
                format!("{payer} {payer_district} {payer_warehouse} {district} {home} {amount} ");
            let sql = "UPDATE customer SET c_data = substr($4 || c_data, 1, 500) \
                WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = $3";
            session.execute(sql, &[&payer_warehouse, &payer_district, &payer, &note]).await?;
        }
        let names = format!("{warehouse_name}    {district_name}");
        let sql = "INSERT INTO history VALUES ($1, $2, $3, $4, $5, CURRENT_TIMESTAMP, $6, $7)";
        session
            .execute(
                sql,
                &[&payer_warehouse, &payer_district, &payer, &home, &district, &amount, &names],
            )
            .await?;
        Ok(())
    }

    pub async fn order_status(&mut self) -> Result<()> {
        let (home, district) = (self.home, self.district());
        let customer = self.find_customer(home, district).await?;
        let sql = "SELECT c_balance, c_first, c_middle, c_last FROM customer \
            WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = $3";
        self.session.one(sql, &[&home, &district, &customer]).await?;
        let sql = "SELECT o_id, o_entry_d, o_carrier_id FROM orders WHERE o_w_id = $1 AND o_d_id = $2 AND o_c_id = $3 \
            ORDER BY o_id DESC LIMIT 1";
        let order: i32 = self.session.one(sql, &[&home, &district, &customer]).await?.try_get(0)?;
        let sql = "SELECT ol_i_id, ol_supply_w_id, ol_quantity, ol_amount, ol_delivery_d FROM order_line \
            WHERE ol_w_id = $1 AND ol_d_id = $2 AND ol_o_id = $3";
        self.session.query(sql, &[&home, &district, &order]).await?;
        Ok(())
    }

    pub async fn delivery(&mut self) -> Result<()> {
        let (session, home, carrier) =
            (&mut *self.session, self.home, self.rng.random_range(1..=10i32));
        for district in 1..=DISTRICTS {
            let sql = "SELECT no_o_id FROM new_order WHERE no_w_id = $1 AND no_d_id = $2 ORDER BY no_o_id LIMIT 1 FOR UPDATE";
            let Some(oldest) = session.query(sql, &[&home, &district]).await?.pop() else {
                continue;
            };
            let order: i32 = oldest.try_get(0)?;
            let sql = "DELETE FROM new_order WHERE no_w_id = $1 AND no_d_id = $2 AND no_o_id = $3";
            session.execute(sql, &[&home, &district, &order]).await?;
            let sql = "SELECT o_c_id FROM orders WHERE o_w_id = $1 AND o_d_id = $2 AND o_id = $3";
            let customer: i32 = session.one(sql, &[&home, &district, &order]).await?.try_get(0)?;
            let sql = "UPDATE orders SET o_carrier_id = $4 WHERE o_w_id = $1 AND o_d_id = $2 AND o_id = $3";
            session.execute(sql, &[&home, &district, &order, &carrier]).await?;
            let sql = "UPDATE order_line SET ol_delivery_d = CURRENT_TIMESTAMP \
                WHERE ol_w_id = $1 AND ol_d_id = $2 AND ol_o_id = $3";
            session.execute(sql, &[&home, &district, &order]).await?;
            let sql = "SELECT sum(ol_amount) FROM order_line WHERE ol_w_id = $1 AND ol_d_id = $2 AND ol_o_id = $3";
            let total: i64 = session.one(sql, &[&home, &district, &order]).await?.try_get(0)?;
            let sql = "UPDATE customer SET c_balance = c_balance + $4, c_delivery_cnt = c_delivery_cnt + 1 \
                WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = $3";
            session.execute(sql, &[&home, &district, &customer, &total]).await?;
        }
        Ok(())
    }

    pub async fn stock_level(&mut self, district: i32) -> Result<()> {
        let (home, threshold) = (self.home, self.rng.random_range(10..=20i32));
        let sql = "SELECT d_next_o_id FROM district WHERE d_w_id = $1 AND d_id = $2";
        let next: i32 = self.session.one(sql, &[&home, &district]).await?.try_get(0)?;
        let sql = "SELECT count(DISTINCT s_i_id) FROM order_line JOIN stock ON s_w_id = $1 AND s_i_id = ol_i_id \
            WHERE ol_w_id = $1 AND ol_d_id = $2 AND ol_o_id >= $3 AND ol_o_id < $4 AND s_quantity < $5";
        self.session.one(sql, &[&home, &district, &(next - 20), &next, &threshold]).await?;
        Ok(())
    }
}
