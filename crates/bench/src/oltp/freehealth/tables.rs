//! The health record's schema and first rows, all of them made up.

use std::io;

use rand::RngExt;

use crate::dataset::{Dataset, row, text};

pub const USERS: i32 = 1000;
pub const DRUGS: i32 = 5000;
/// Each drug starts with interactions with the next few.
pub const INTERACTIONS_PER_DRUG: i32 = 4;
/// Each starts with one content.
pub const EPISODES_PER_PATIENT: i32 = 3;
const PRESCRIPTIONS_PER_PATIENT: i32 = 2;
const FIRST_DAY: &str = "2025-01-01 00:00:00";

pub fn login(user: i32) -> String {
    format!("user{user}")
}

/// Four patients share each surname.
pub fn surname(patient: i64) -> String {
    format!("{:08x}", (patient as u32 / 4).wrapping_mul(0x9e37_79b9))
}

pub fn birth_date(patient: i64) -> String {
    format!("{}-{:02}-{:02}", 1930 + patient % 89, 1 + patient % 12, 1 + patient / 12 % 28)
}

/// How many rows `patients`, `episodes`, `episode_contents`, `prescriptions` and `history` start with.
pub fn first_records(patients: i32) -> i64 {
    i64::from(patients) * i64::from(2 + 2 * EPISODES_PER_PATIENT + PRESCRIPTIONS_PER_PATIENT)
}

pub fn dataset(patients: i32) -> io::Result<Dataset> {
    let mut dataset = Dataset::default();
    add_references(&mut dataset)?;
    add_records(&mut dataset, patients.into())?;
    Ok(dataset)
}

fn add_references(dataset: &mut Dataset) -> io::Result<()> {
    dataset
        .table(
            "users",
            "id int, login text, password_hash text, full_name text, role int",
            |out, rng| {
                for user in 0..USERS {
                    row!(
                        out,
                        user,
                        login(user),
                        text(rng, 64..=64),
                        text(rng, 10..=30),
                        rng.random_range(0..4)
                    );
                }
                Ok(())
            },
        )?
        .primary_key("id")
        .index("login")
        .table("drugs", "id int, name text, strength text", |out, rng| {
            for drug in 0..DRUGS {
                row!(out, drug, text(rng, 8..=30), text(rng, 4..=10));
            }
            Ok(())
        })?
        .primary_key("id")
        .table("interactions", "drug int, other int, severity int", |out, rng| {
            for drug in 0..DRUGS {
                for step in 1..=INTERACTIONS_PER_DRUG {
                    row!(out, drug, (drug + step) % DRUGS, rng.random_range(1..=5));
                }
            }
            Ok(())
        })?
        .primary_key("drug, other");
    Ok(())
}

fn add_records(dataset: &mut Dataset, patients: i64) -> io::Result<()> {
    let episodes = patients * i64::from(EPISODES_PER_PATIENT);
    let columns = "id bigint, surname text, first_name text, born date, address text, doctor int";
    dataset
        .table("patients", columns, |out, rng| {
            for id in 0..patients {
                let doctor = rng.random_range(0..USERS);
                row!(
                    out,
                    id,
                    surname(id),
                    text(rng, 4..=12),
                    birth_date(id),
                    text(rng, 30..=80),
                    doctor
                );
            }
            Ok(())
        })?
        .primary_key("id")
        .index("surname")
        .index("born")
        .table(
            "episodes",
            "id bigint, patient bigint, author int, label text, valid boolean, at timestamp",
            |out, rng| {
                for id in 0..episodes {
                    row!(
                        out,
                        id,
                        id % patients,
                        rng.random_range(0..USERS),
                        text(rng, 10..=40),
                        true,
                        FIRST_DAY
                    );
                }
                Ok(())
            },
        )?
        .primary_key("id")
        .index("patient")
        .index("author")
        .table("episode_contents", "id bigint, episode bigint, content text", |out, rng| {
            for id in 0..episodes {
                row!(out, id, id, text(rng, 200..=600));
            }
            Ok(())
        })?
        .primary_key("id")
        .index("episode")
        .table(
            "prescriptions",
            "id bigint, patient bigint, drug int, prescriber int, dosage text",
            |out, rng| {
                for id in 0..patients * i64::from(PRESCRIPTIONS_PER_PATIENT) {
                    row!(
                        out,
                        id,
                        id % patients,
                        rng.random_range(0..DRUGS),
                        rng.random_range(0..USERS),
                        text(rng, 10..=40)
                    );
                }
                Ok(())
            },
        )?
        .primary_key("id")
        .index("patient")
        .table("history", "id bigint, patient bigint, author int, summary text", |out, rng| {
            for id in 0..patients {
                row!(out, id, id, rng.random_range(0..USERS), text(rng, 50..=200));
            }
            Ok(())
        })?
        .primary_key("id")
        .index("patient");
    Ok(())
}
