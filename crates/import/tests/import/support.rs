//! A session that records what it is sent.

use std::fs;
use std::io::Read;

use deadpan_import::{Columns, Import, Options, Refusal, Session};
use deadpan_types::{Type, error};

#[derive(Debug, Default)]
pub struct Sent {
    existing: Option<Columns>,
    pub statements: Vec<String>,
    /// `COPY`'s data, with `|` between values and `-` for NULL.
    pub rows: Vec<String>,
    pub notes: String,
}

impl Session for Sent {
    fn execute(&mut self, sql: &str, data: &mut dyn Read) -> Result<Columns, Refusal> {
        if sql.starts_with("SELECT") {
            return self.existing.clone().ok_or(error!(UNDEFINED_TABLE, "no such table").into());
        }
        self.statements.push(sql.split_whitespace().collect::<Vec<_>>().join(" "));
        let data = std::io::read_to_string(data).unwrap();
        self.rows.extend(data.lines().map(|row| row.replace('\t', "|").replace("\\N", "-")));
        Ok(Vec::new())
    }
}

impl Sent {
    /// The columns of the table that was created.
    pub fn definition(&self) -> &str {
        let (_, columns) = self.statements[1].split_once(" ( ").unwrap();
        columns.trim_end_matches(" )")
    }
}

#[derive(Default)]
pub struct Case {
    pub options: Options,
    pub existing: Option<Columns>,
}

impl Case {
    pub fn with(change: impl FnOnce(&mut Options)) -> Case {
        let mut case = Case::default();
        change(&mut case.options);
        case
    }

    pub fn into_table(self, columns: &[(&str, Type)]) -> Case {
        Case {
            existing: Some(columns.iter().map(|&(name, ty)| (name.into(), ty)).collect()),
            ..self
        }
    }

    pub fn files(&self, files: &[(&str, &[u8])]) -> Result<Sent, String> {
        let folder = tempfile::tempdir().unwrap();
        let paths: Vec<_> = files.iter().map(|(name, _)| folder.path().join(name)).collect();
        paths
            .iter()
            .zip(files)
            .for_each(|(path, (_, contents))| fs::write(path, contents).unwrap());
        let mut sent = Sent { existing: self.existing.clone(), ..Sent::default() };
        let import = Import::check(&paths, &self.options, &|_, _, _, _| {});
        let summaries =
            import.and_then(|import| import.load(&mut sent)).map_err(|error| error.to_string())?;
        assert_eq!(
            summaries.iter().map(|summary| summary.rows).sum::<u64>(),
            sent.rows.len() as u64
        );
        sent.notes = summaries.into_iter().flat_map(|summary| summary.notes).collect();
        Ok(sent)
    }

    #[track_caller]
    pub fn loads(&self, contents: impl AsRef<[u8]>) -> Sent {
        self.files(&[("t.dat", contents.as_ref())]).unwrap()
    }

    #[track_caller]
    pub fn refuses(&self, contents: impl AsRef<[u8]>, expected: &[&str]) {
        let error = self.files(&[("t.dat", contents.as_ref())]).unwrap_err();
        assert!(expected.iter().all(|part| error.contains(part)), "{expected:?} in {error}");
    }
}

#[track_caller]
pub fn loads(contents: impl AsRef<[u8]>) -> Sent {
    Case::default().loads(contents)
}

#[track_caller]
pub fn refuses(contents: impl AsRef<[u8]>, expected: &[&str]) {
    Case::default().refuses(contents, expected);
}
