//! SmallBank: each customer has a savings and a checking balance, in cents. Customers are chosen
//! uniformly, which is the hardest case for a cache, and found by name.

use std::io;

use anyhow::Result;
use rand::{RngExt, rngs::SmallRng};

use super::{End, Session, Workload};
use crate::dataset::{Dataset, row};

const OPENING_BALANCE: i64 = 1_000_000;
const OVERDRAFT_FEE: i64 = 100;

const SAVINGS: &str = "SELECT balance FROM savings WHERE customer = $1";
const CHECKING: &str = "SELECT balance FROM checking WHERE customer = $1";
const ADD_TO_SAVINGS: &str = "UPDATE savings SET balance = balance + $2 WHERE customer = $1";
const ADD_TO_CHECKING: &str = "UPDATE checking SET balance = balance + $2 WHERE customer = $1";

#[derive(Clone, Copy, clap::Args)]
pub struct SmallBank {
    /// The number of customers
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = clap::value_parser!(i32).range(2..))]
    pub(super) accounts: i32,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Amalgamate,
    Balance,
    DepositChecking,
    SendPayment,
    TransactSavings,
    WriteCheck,
}

fn name(customer: i32) -> String {
    format!("customer-{customer:055}")
}

async fn find(session: &mut Session, customer: i32) -> Result<i32> {
    Ok(session
        .one("SELECT customer FROM accounts WHERE name = $1", &[&name(customer)])
        .await?
        .try_get(0)?)
}

async fn balance(session: &mut Session, sql: &'static str, customer: i32) -> Result<i64> {
    Ok(session.one(sql, &[&customer]).await?.try_get(0)?)
}

impl Workload for SmallBank {
    type Kind = Kind;
    const MIX: &[(Kind, u32)] = &[
        (Kind::Amalgamate, 15),
        (Kind::Balance, 15),
        (Kind::DepositChecking, 15),
        (Kind::SendPayment, 25),
        (Kind::TransactSavings, 15),
        (Kind::WriteCheck, 15),
    ];

    fn title(self) -> String {
        format!("SmallBank, {} accounts", self.accounts)
    }

    fn dataset(self) -> io::Result<Dataset> {
        let mut dataset = Dataset::default();
        dataset
            .table("accounts", "customer int NOT NULL, name varchar(64) NOT NULL", |out, _| {
                for customer in 0..self.accounts {
                    row!(out, customer, name(customer));
                }
                Ok(())
            })?
            .primary_key("name");
        for table in ["savings", "checking"] {
            dataset
                .table(table, "customer int NOT NULL, balance bigint NOT NULL", |out, _| {
                    for customer in 0..self.accounts {
                        row!(out, customer, OPENING_BALANCE);
                    }
                    Ok(())
                })?
                .primary_key("customer");
        }
        Ok(dataset)
    }

    async fn script(
        self,
        kind: Kind,
        _: u32,
        session: &mut Session,
        rng: &mut SmallRng,
    ) -> Result<End> {
        let customer = find(session, rng.random_range(0..self.accounts)).await?;
        let other = ((i64::from(customer) + rng.random_range(1..i64::from(self.accounts)))
            % i64::from(self.accounts)) as i32;
        let amount: i64 = rng.random_range(1..=10_000);
        let change = match kind {
            Kind::Amalgamate => {
                let other = find(session, other).await?;
                let savings = balance(session, SAVINGS, customer).await?;
                let checking = balance(session, CHECKING, customer).await?;
                session
                    .execute("UPDATE savings SET balance = 0 WHERE customer = $1", &[&customer])
                    .await?;
                session
                    .execute("UPDATE checking SET balance = 0 WHERE customer = $1", &[&customer])
                    .await?;
                session.execute(ADD_TO_CHECKING, &[&other, &(savings + checking)]).await?;
                0
            }
            Kind::Balance => {
                balance(session, SAVINGS, customer).await?;
                balance(session, CHECKING, customer).await?;
                0
            }
            Kind::DepositChecking => {
                session.execute(ADD_TO_CHECKING, &[&customer, &amount]).await?;
                amount
            }
            Kind::SendPayment => {
                let other = find(session, other).await?;
                if balance(session, CHECKING, customer).await? < amount {
                    return Ok(End::Rollback);
                }
                session.execute(ADD_TO_CHECKING, &[&customer, &-amount]).await?;
                session.execute(ADD_TO_CHECKING, &[&other, &amount]).await?;
                0
            }
            Kind::TransactSavings => {
                let amount = if rng.random() { amount } else { -amount };
                if balance(session, SAVINGS, customer).await? + amount < 0 {
                    return Ok(End::Rollback);
                }
                session.execute(ADD_TO_SAVINGS, &[&customer, &amount]).await?;
                amount
            }
            Kind::WriteCheck => {
                let funds = balance(session, SAVINGS, customer).await?
                    + balance(session, CHECKING, customer).await?;
                let charge = if funds < amount { amount + OVERDRAFT_FEE } else { amount };
                session.execute(ADD_TO_CHECKING, &[&customer, &-charge]).await?;
                -charge
            }
        };
        Ok(End::Commit(change))
    }

    /// The bank holds what it opened with, plus deposits, less withdrawals.
    fn conditions(self, change: i64) -> Vec<(String, String)> {
        let total = 2 * OPENING_BALANCE * i64::from(self.accounts) + change;
        vec![(
            "SELECT sum(balance) FROM savings".into(),
            format!("SELECT {total} - sum(balance) FROM checking"),
        )]
    }
}
