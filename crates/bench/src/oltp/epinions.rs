//! Epinions, in the shape that OasisDB was measured on: users review items and trust each other.
//! Seventeen statements have equal weight and uniform parameters, and each is its own transaction.

use std::io;

use anyhow::Result;
use rand::{RngExt, SeedableRng, rngs::SmallRng};

use super::{End, Session, Workload};
use crate::dataset::{Dataset, row, text};

const USERS: i32 = 300_000;
const ITEMS: i32 = 150_000;
const REVIEWS: i32 = 417_648;
const TRUSTS: i32 = 181_842;
/// From 2000 to 2060, so a day has about 19 reviews.
const DAYS: i32 = 22_281;

#[derive(Clone, Copy, clap::Args)]
pub struct Epinions {
    /// The size, in percent of 1.05 million rows
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(i32).range(1..=10_000))]
    pub(super) scale: i32,
}

#[derive(Clone, Copy)]
pub enum Kind {
    ByUser,
    ByIdAndItem,
    /// The statement's only parameter is an item.
    OfItem(&'static str),
    OverUsers,
    OverDays,
    /// Its parameters are an item and the user who trusts.
    Trusted(&'static str),
    UpdateText,
    UpdateRating,
    UpdateTrust,
    UpdateDescription,
}

impl Epinions {
    fn count(self, full: i32) -> i32 {
        (i64::from(full) * i64::from(self.scale) / 100) as i32
    }

    fn any(self, full: i32, rng: &mut SmallRng) -> i32 {
        rng.random_range(0..self.count(full))
    }

    /// The author and the item. They follow from the number, so that updates find their rows.
    fn review(self, number: i32) -> (i32, i32) {
        let rng = &mut SmallRng::seed_from_u64(number as u64);
        (self.any(USERS, rng), self.any(ITEMS, rng))
    }

    /// Who trusts whom.
    fn trust(self, number: i32) -> (i32, i32) {
        let rng = &mut SmallRng::seed_from_u64(!(number as u64));
        (self.any(USERS, rng), self.any(USERS, rng))
    }

    fn date(self, rng: &mut SmallRng) -> jiff::civil::Date {
        jiff::civil::date(2000, 1, 1) + jiff::Span::new().days(self.any(DAYS, rng))
    }
}

impl Workload for Epinions {
    type Kind = Kind;
    const AUTOCOMMIT: bool = true;
    const MIX: &[(Kind, u32)] = &[
        (Kind::ByUser, 1),
        (Kind::ByIdAndItem, 1),
        (Kind::OfItem("SELECT * FROM review WHERE i_id = $1 ORDER BY creation_date"), 1),
        (Kind::OfItem("SELECT * FROM review WHERE i_id = $1 ORDER BY creation_date DESC"), 1),
        (Kind::OfItem("SELECT avg(rating) FROM review WHERE i_id = $1"), 1),
        (Kind::OfItem("SELECT sum(rating) FROM review WHERE i_id = $1"), 1),
        (Kind::OfItem("SELECT count(rating) FROM review WHERE i_id = $1"), 1),
        (Kind::OfItem("SELECT sum(rating), count(rating) FROM review WHERE i_id = $1"), 1),
        (Kind::OverUsers, 1),
        (Kind::OverDays, 1),
        (
            Kind::OfItem(
                "SELECT * FROM review r JOIN item i ON i.i_id = r.i_id WHERE r.i_id = $1
                 ORDER BY r.rating DESC, r.creation_date DESC",
            ),
            1,
        ),
        (
            Kind::Trusted(
                "SELECT r.rating FROM review r JOIN trust t ON r.u_id = t.target_u_id
                 WHERE r.i_id = $1 AND t.source_u_id = $2",
            ),
            1,
        ),
        (
            Kind::Trusted(
                "SELECT avg(r.rating) FROM review r JOIN trust t ON r.u_id = t.target_u_id
                 WHERE r.i_id = $1 AND t.source_u_id = $2",
            ),
            1,
        ),
        (Kind::UpdateText, 1),
        (Kind::UpdateRating, 1),
        (Kind::UpdateTrust, 1),
        (Kind::UpdateDescription, 1),
    ];

    fn title(self) -> String {
        let rows: i32 = [USERS, ITEMS, REVIEWS, TRUSTS].map(|full| self.count(full)).iter().sum();
        format!("Epinions, {rows} rows")
    }

    fn dataset(self) -> io::Result<Dataset> {
        let mut dataset = Dataset::default();
        let columns =
            "u_id int NOT NULL, name varchar(128), email varchar(128), creation_date date";
        dataset
            .table("useracct", columns, |out, rng| {
                for user in 0..self.count(USERS) {
                    row!(out, user, text(rng, 24..=24), text(rng, 24..=24), self.date(rng));
                }
                Ok(())
            })?
            .primary_key("u_id");
        let columns =
            "i_id int NOT NULL, title varchar(128), description varchar(512), creation_date date";
        dataset
            .table("item", columns, |out, rng| {
                for item in 0..self.count(ITEMS) {
                    row!(out, item, text(rng, 128..=128), text(rng, 1..=512), self.date(rng));
                }
                Ok(())
            })?
            .primary_key("i_id");
        let columns = "a_id int NOT NULL, u_id int NOT NULL, i_id int NOT NULL, rating int,
                       comment varchar(256), creation_date date";
        dataset
            .table("review", columns, |out, rng| {
                for review in 0..self.count(REVIEWS) {
                    let ((user, item), rating) = (self.review(review), rng.random_range(1..=5));
                    row!(out, review, user, item, rating, text(rng, 32..=256), self.date(rng));
                }
                Ok(())
            })?
            .primary_key("a_id")
            .index("u_id")
            .index("i_id")
            .index("creation_date");
        let columns =
            "source_u_id int NOT NULL, target_u_id int NOT NULL, trust int, creation_date date";
        dataset
            .table("trust", columns, |out, rng| {
                for (source, target) in (0..self.count(TRUSTS)).map(|number| self.trust(number)) {
                    row!(out, source, target, 1, self.date(rng));
                }
                Ok(())
            })?
            .index("source_u_id")
            .index("target_u_id");
        Ok(dataset)
    }

    async fn script(
        self,
        kind: Kind,
        _: u32,
        session: &mut Session,
        rng: &mut SmallRng,
    ) -> Result<End> {
        let (review, more) = (self.any(REVIEWS, rng), rng.random_range(0..5));
        let (user, item) = (self.any(USERS, rng), self.any(ITEMS, rng));
        let (author, reviewed) = self.review(review);
        let changed = match kind {
            Kind::ByUser => session.execute("SELECT * FROM review WHERE u_id = $1", &[&user]).await,
            Kind::ByIdAndItem => {
                let sql = "SELECT * FROM review WHERE a_id = $1 AND i_id = $2";
                session.execute(sql, &[&review, &reviewed]).await
            }
            Kind::OfItem(sql) => session.execute(sql, &[&item]).await,
            Kind::OverUsers => {
                let sql = "SELECT rating FROM review WHERE u_id BETWEEN $1 AND $2";
                session.execute(sql, &[&user, &(user + more)]).await
            }
            Kind::OverDays => {
                let sql = "SELECT rating FROM review WHERE creation_date
                           BETWEEN date '2000-01-01' + $1::int AND date '2000-01-01' + $2::int";
                let day = self.any(DAYS, rng);
                session.execute(sql, &[&day, &(day + more)]).await
            }
            Kind::Trusted(sql) => session.execute(sql, &[&item, &user]).await,
            Kind::UpdateText => {
                let sql = "UPDATE review SET comment = $2 WHERE a_id = $1";
                session.execute(sql, &[&review, &text(rng, 32..=256)]).await
            }
            Kind::UpdateRating => {
                let sql = "UPDATE review SET rating = $3 WHERE i_id = $1 AND u_id = $2";
                session.execute(sql, &[&reviewed, &author, &(1 + more)]).await
            }
            Kind::UpdateTrust => {
                let sql = "UPDATE trust SET trust = trust + 1 WHERE source_u_id = $1 AND target_u_id = $2";
                let (source, target) = self.trust(self.any(TRUSTS, rng));
                session.execute(sql, &[&source, &target]).await
            }
            Kind::UpdateDescription => {
                let sql = "UPDATE item SET description = $2 WHERE i_id = $1";
                session.execute(sql, &[&item, &text(rng, 1..=512)]).await
            }
        }?;
        Ok(End::Commit(if matches!(kind, Kind::UpdateTrust) { changed as i64 } else { 0 }))
    }

    /// Trust has grown by exactly the acknowledged updates.
    fn conditions(self, change: i64) -> Vec<(String, String)> {
        let total = i64::from(self.count(TRUSTS)) + change;
        vec![("SELECT sum(trust) FROM trust".into(), format!("SELECT {total}"))]
    }
}
