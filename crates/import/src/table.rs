//! Finds the table for some files, or designs it, and matches their columns to its own.

use std::io;

use deadpan_types::{Category, SqlState, Type, quote_identifier};

use crate::convert::Conversion;
use crate::error::shown;
use crate::survey::{Column, Inference, Survey};
use crate::{Columns, Error, Header, Result, Session, names};

pub struct Table {
    pub name: String,
    /// `CREATE TABLE`, if it is missing.
    pub definition: Option<String>,
    /// For each file, the columns to load.
    pub mappings: Vec<Vec<Mapping>>,
    pub notes: Vec<String>,
}

/// How a column of a file gets into one of the table.
pub struct Mapping {
    pub position: usize,
    pub target: String,
    pub conversion: Conversion,
}

impl Table {
    pub fn plan(name: &str, surveys: &[Survey], session: &mut dyn Session) -> Result<Table> {
        let mut table =
            Table { name: name.into(), definition: None, mappings: Vec::new(), notes: Vec::new() };
        let columns =
            match session.execute(&format!("SELECT * FROM {name} LIMIT 0"), &mut io::empty()) {
                Err(error) if error.code == SqlState::UNDEFINED_TABLE.as_str() => {
                    table.design(surveys)?
                }
                columns => columns?,
            };
        for survey in surveys {
            let mappings =
                table.map(survey, &columns).map_err(|error| error.in_file(survey.input.path))?;
            table.mappings.push(mappings);
        }
        Ok(table)
    }

    /// A table with every column of every file.
    fn design(&mut self, surveys: &[Survey]) -> Result<Columns> {
        let mut columns: Vec<(String, Option<Type>)> = Vec::new();
        for survey in surveys {
            for column in &survey.columns {
                let ty = self.infer(survey, column)?;
                match columns.iter_mut().find(|(name, _)| *name == column.name) {
                    Some((_, known)) => {
                        *known = known.zip(ty).map(|(a, b)| widest(a, b)).or(*known).or(ty)
                    }
                    None => columns.push((column.name.clone(), ty)),
                }
            }
        }
        let columns: Columns =
            columns.into_iter().map(|(name, ty)| (name, ty.unwrap_or(Type::Text))).collect();
        let lines: Vec<_> = columns
            .iter()
            .map(|(name, ty)| format!("    {} {ty}", quote_identifier(name)))
            .collect();
        self.definition = Some(format!("CREATE TABLE {} (\n{}\n)", self.name, lines.join(",\n")));
        Ok(columns)
    }

    fn infer(&mut self, survey: &Survey, column: &Column) -> Result<Option<Type>> {
        let mut note = |what: String| {
            self.notes.push(format!(
                "{}: column {} {what}",
                survey.input.path.display(),
                column.name
            ));
        };
        Ok(Some(match column.infer() {
            _ if survey.is_kept_as_text(column) => Type::Text,
            Inference::Unknown => return Ok(None),
            Inference::Is(ty) => ty,
            Inference::Number => {
                if let Some(first) = column.likely_serial_date() {
                    note(format!(
                        "holds numbers; if {first} is a spreadsheet's date, format it as one and save again"
                    ));
                }
                column.number_type(survey.decimal(column)?)
            }
            Inference::Spoiled(reason) => {
                note(format!("is text, because {reason}"));
                Type::Text
            }
        }))
    }

    fn map(&mut self, survey: &Survey, targets: &Columns) -> Result<Vec<Mapping>> {
        let options = survey.input.options;
        let mut mappings: Vec<Mapping> = Vec::new();
        for column in &survey.columns {
            let found = match options.header {
                _ if self.definition.is_some() => {
                    targets.iter().find(|(name, _)| *name == column.name)
                }
                Header::Absent if survey.input.is_delimited() => targets.get(column.position),
                _ => find(column, targets),
            };
            match found {
                Some((target, _)) if mappings.iter().any(|mapping| mapping.target == *target) => {
                    return Err(Error::new(format!(
                        "two of its columns match the column {target} of {}: rename one",
                        self.name
                    )));
                }
                Some((target, ty)) => {
                    let conversion = Conversion::new(survey, column, *ty)?;
                    mappings.push(Mapping {
                        position: column.position,
                        target: target.clone(),
                        conversion,
                    });
                }
                None if options.ignore_extra_columns => {
                    self.notes.push(format!(
                        "{}: left out column {}",
                        survey.input.path.display(),
                        column.name
                    ));
                }
                None => return Err(self.lacks(column, targets)),
            }
        }
        if mappings.is_empty() {
            return Err(Error::new(format!("none of its columns is in the table {}", self.name)));
        }
        let unfilled = targets.iter().map(|(name, _)| &**name);
        let unfilled: Vec<_> = unfilled
            .filter(|name| mappings.iter().all(|mapping| mapping.target != *name))
            .collect();
        if !unfilled.is_empty() {
            let (file, names) = (survey.input.path.display(), unfilled.join(", "));
            self.notes
                .push(format!("{file}: its rows have the default for what it lacks: {names}"));
        }
        Ok(mappings)
    }

    fn lacks(&self, column: &Column, targets: &Columns) -> Error {
        let names: Vec<_> = targets.iter().map(|(name, _)| quote_identifier(name)).collect();
        let problem = format!(
            "the table {} has no column for {}, only {}: rename or add it, or pass --ignore-extra-columns",
            self.name,
            shown(&column.heading.text),
            names.join(", ")
        );
        Error::new(problem).in_column(&column.name)
    }
}

/// The column with the same name or, failing that, the only one with the same letters.
fn find<'a>(column: &Column, targets: &'a Columns) -> Option<&'a (String, Type)> {
    let named = |wanted: &str| targets.iter().find(|(name, _)| name == wanted);
    // A repeated heading goes by its numbered name.
    let exact = named(&column.heading.text).filter(|(name, _)| *name != names::plain(name));
    exact.or_else(|| named(&column.name)).or_else(|| {
        let letters = names::letters(&column.name);
        let mut alike = targets.iter().filter(|(name, _)| names::letters(name) == letters);
        alike.next().filter(|_| alike.next().is_none())
    })
}

/// The type that holds the values of both without loss.
fn widest(a: Type, b: Type) -> Type {
    use Type::*;
    let ladders: [&[Type]; 4] =
        [&[Int2, Int4, Int8, Numeric], &[Float4, Float8, Numeric], &[Date, Timestamp], &[a]];
    let climb = |ladder: &&[Type]| {
        let step = |ty| ladder.iter().position(|&step| step == ty);
        Some(ladder[step(a)?.max(step(b)?)])
    };
    let are_numbers = [a, b].iter().all(|ty| ty.category() == Category::Numeric);
    ladders.iter().find_map(climb).unwrap_or(if are_numbers { Numeric } else { Text })
}
