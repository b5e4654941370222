//! A health record system after FreeHealth, with the mix of transactions that the Obladi paper
//! runs. The schema and the statements are this project's own.

mod tables;

use std::io;

use anyhow::Result;
use rand::{RngExt, rngs::SmallRng};

use super::{End, Session, Workload};
use crate::dataset::{Dataset, text};
use tables::{
    DRUGS, EPISODES_PER_PATIENT, INTERACTIONS_PER_DRUG, USERS, birth_date, first_records, login,
    surname,
};

const GET_USER: &str = "SELECT login, full_name, role FROM users WHERE id = $1";
const GET_PATIENT: &str =
    "SELECT surname, first_name, born, address, doctor FROM patients WHERE id = $1";
const GET_EPISODE: &str = "SELECT patient, label, valid FROM episodes WHERE id = $1";
const ADD_CONTENT: &str = "INSERT INTO episode_contents VALUES ($1, $2, $3)";

#[derive(Clone, Copy, clap::Args)]
pub struct FreeHealth {
    /// The number of patients
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = clap::value_parser!(i32).range(1..))]
    pub(super) patients: i32,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Read(Read),
    Write(Write),
}

#[derive(Clone, Copy)]
pub enum Read {
    Patient,
    Content,
    Prescriptions,
    Episodes,
    LookUp,
    Login,
    Names,
    History,
    Interactions,
    User,
}

#[derive(Clone, Copy)]
pub enum Write {
    Prescribe,
    AddContent,
    CreateEncounter,
    UpdateContent,
    UpdatePatient,
    UpdateEpisodes,
    SaveHistory,
    AddInteraction,
    RemoveInteraction,
    InvalidateEpisode,
    CreatePatient,
}

/// The rows that a transaction is about, each chosen uniformly.
struct Subjects {
    user: i32,
    patient: i64,
    episode: i64,
    drug: i32,
}

impl Workload for FreeHealth {
    type Kind = Kind;
    const MIX: &[(Kind, u32)] = &[
        (Kind::Read(Read::Patient), 8),
        (Kind::Read(Read::Content), 7),
        (Kind::Read(Read::Prescriptions), 6),
        (Kind::Read(Read::Episodes), 6),
        (Kind::Read(Read::LookUp), 6),
        (Kind::Read(Read::Login), 6),
        (Kind::Read(Read::Names), 5),
        (Kind::Read(Read::History), 4),
        (Kind::Read(Read::Interactions), 3),
        (Kind::Read(Read::User), 3),
        (Kind::Write(Write::Prescribe), 10),
        (Kind::Write(Write::AddContent), 10),
        (Kind::Write(Write::CreateEncounter), 8),
        (Kind::Write(Write::UpdateContent), 7),
        (Kind::Write(Write::UpdatePatient), 3),
        (Kind::Write(Write::UpdateEpisodes), 2),
        (Kind::Write(Write::SaveHistory), 2),
        (Kind::Write(Write::AddInteraction), 1),
        (Kind::Write(Write::RemoveInteraction), 1),
        (Kind::Write(Write::InvalidateEpisode), 1),
        (Kind::Write(Write::CreatePatient), 1),
    ];

    fn title(self) -> String {
        format!("FreeHealth, {} patients", self.patients)
    }

    fn dataset(self) -> io::Result<Dataset> {
        tables::dataset(self.patients)
    }

    async fn script(
        self,
        kind: Kind,
        _: u32,
        session: &mut Session,
        rng: &mut SmallRng,
    ) -> Result<End> {
        let patients = i64::from(self.patients);
        let subjects = Subjects {
            user: rng.random_range(0..USERS),
            patient: rng.random_range(0..patients),
            episode: rng.random_range(0..patients * i64::from(EPISODES_PER_PATIENT)),
            drug: rng.random_range(0..DRUGS),
        };
        match kind {
            Kind::Read(kind) => read(kind, subjects, session, rng).await.map(|()| End::Commit(0)),
            Kind::Write(kind) => write(kind, subjects, session, rng).await,
        }
    }

    /// Every acknowledged record is there, and every episode has content.
    fn conditions(self, added: i64) -> Vec<(String, String)> {
        let tables = ["patients", "episodes", "episode_contents", "prescriptions", "history"];
        let records = tables.map(|table| format!("(SELECT count(*) FROM {table})")).join(" + ");
        vec![
            (
                format!("SELECT {records}"),
                format!("SELECT {}", first_records(self.patients) + added),
            ),
            (
                "SELECT count(*) FROM episodes".into(),
                "SELECT count(DISTINCT episode) FROM episode_contents".into(),
            ),
        ]
    }
}

async fn read(
    kind: Read,
    subjects: Subjects,
    session: &mut Session,
    rng: &mut SmallRng,
) -> Result<()> {
    let Subjects { user, patient, episode, drug } = subjects;
    match kind {
        Read::Patient => session.query(GET_PATIENT, &[&patient]).await,
        Read::Content => {
            session
                .query("SELECT id, content FROM episode_contents WHERE episode = $1", &[&episode])
                .await
        }
        Read::Prescriptions => {
            let sql = "SELECT name, strength, dosage FROM prescriptions JOIN drugs ON drugs.id = drug WHERE patient = $1";
            session.query(sql, &[&patient]).await
        }
        Read::Episodes => {
            let sql = "SELECT id, label, at FROM episodes WHERE patient = $1 AND valid ORDER BY at";
            session.query(sql, &[&patient]).await
        }
        Read::LookUp if rng.random() => {
            session
                .query(
                    "SELECT id, first_name, born FROM patients WHERE surname = $1",
                    &[&surname(patient)],
                )
                .await
        }
        Read::LookUp => {
            let sql = "SELECT id, surname, first_name FROM patients WHERE born = $1::text::date";
            session.query(sql, &[&birth_date(patient)]).await
        }
        Read::Login => {
            session
                .query("SELECT id, password_hash FROM users WHERE login = $1", &[&login(user)])
                .await
        }
        Read::Names => {
            let sql = "SELECT surname, first_name FROM episodes JOIN patients ON patients.id = patient \
                WHERE author = $1 LIMIT 5";
            session.query(sql, &[&user]).await
        }
        Read::History => {
            session
                .query("SELECT author, summary FROM history WHERE patient = $1", &[&patient])
                .await
        }
        Read::Interactions => {
            session
                .query("SELECT other, severity FROM interactions WHERE drug = $1", &[&drug])
                .await
        }
        Read::User => session.query(GET_USER, &[&user]).await,
    }?;
    Ok(())
}

/// Commits with the number of records that it added.
async fn write(
    kind: Write,
    subjects: Subjects,
    session: &mut Session,
    rng: &mut SmallRng,
) -> Result<End> {
    let Subjects { user, patient, episode, drug } = subjects;
    // New records have random keys, as FreeHealth's have UUIDs.
    let id: i64 = rng.random_range(1 << 40..i64::MAX);
    let other = (drug + rng.random_range(1..=2 * INTERACTIONS_PER_DRUG)) % DRUGS;
    session.one(GET_USER, &[&user]).await?;
    let added = match kind {
        Write::Prescribe => {
            let sql = "SELECT severity FROM prescriptions p JOIN interactions i ON i.drug = $2 AND i.other = p.drug \
                WHERE patient = $1";
            if !session.query(sql, &[&patient, &drug]).await?.is_empty() {
                return Ok(End::Rollback);
            }
            let sql = "INSERT INTO prescriptions VALUES ($1, $2, $3, $4, $5)";
            session.execute(sql, &[&id, &patient, &drug, &user, &text(rng, 10..=40)]).await?
        }
        Write::AddContent => {
            session.one(GET_EPISODE, &[&episode]).await?;
            session.execute(ADD_CONTENT, &[&id, &episode, &text(rng, 200..=600)]).await?
        }
        Write::CreateEncounter => {
            session.one(GET_PATIENT, &[&patient]).await?;
            let sql = "INSERT INTO episodes VALUES ($1, $2, $3, $4, true, CURRENT_TIMESTAMP)";
            session.execute(sql, &[&id, &patient, &user, &text(rng, 10..=40)]).await?
                + session.execute(ADD_CONTENT, &[&id, &id, &text(rng, 200..=600)]).await?
        }
        Write::SaveHistory => {
            session.one(GET_PATIENT, &[&patient]).await?;
            let sql = "INSERT INTO history VALUES ($1, $2, $3, $4)";
            session.execute(sql, &[&id, &patient, &user, &text(rng, 50..=200)]).await?
        }
        Write::CreatePatient => {
            let sql = "INSERT INTO patients VALUES ($1, $2, $3, $4::text::date, $5, $6)";
            let (first_name, address) = (text(rng, 4..=12), text(rng, 30..=80));
            session
                .execute(sql, &[&id, &surname(id), &first_name, &birth_date(id), &address, &user])
                .await?
        }
        Write::UpdateContent => {
            session.one(GET_EPISODE, &[&episode]).await?;
            let sql = "UPDATE episode_contents SET content = $2 WHERE id = $1";
            session.execute(sql, &[&episode, &text(rng, 200..=600)]).await.map(|_| 0)?
        }
        Write::UpdatePatient => {
            let sql = "UPDATE patients SET address = $2, doctor = $3 WHERE id = $1";
            session.execute(sql, &[&patient, &text(rng, 30..=80), &user]).await.map(|_| 0)?
        }
        Write::UpdateEpisodes => {
            let sql = "UPDATE episodes SET label = $2, at = CURRENT_TIMESTAMP WHERE patient = $1";
            session.execute(sql, &[&patient, &text(rng, 10..=40)]).await.map(|_| 0)?
        }
        Write::InvalidateEpisode => session
            .execute("UPDATE episodes SET valid = false WHERE id = $1", &[&episode])
            .await
            .map(|_| 0)?,
        Write::AddInteraction => {
            let sql = "SELECT severity FROM interactions WHERE drug = $1 AND other = $2";
            if !session.query(sql, &[&drug, &other]).await?.is_empty() {
                return Ok(End::Rollback);
            }
            let sql = "INSERT INTO interactions VALUES ($1, $2, $3)";
            session.execute(sql, &[&drug, &other, &rng.random_range(1..=5i32)]).await.map(|_| 0)?
        }
        Write::RemoveInteraction => {
            let sql = "DELETE FROM interactions WHERE drug = $1 AND other = $2";
            session.execute(sql, &[&drug, &other]).await.map(|_| 0)?
        }
    };
    Ok(End::Commit(added as i64))
}
