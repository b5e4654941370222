//! Turns a file's bytes into text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use crate::{Error, Result};

/// How much of a file shows whether it is UTF-16.
pub const START_BYTES: u64 = 256;
const CHUNK_BYTES: u64 = 64 << 10;
/// How many chunks that are not UTF-8 settle what they are instead.
const ENOUGH_CHUNKS: usize = 16;

pub struct TextFile {
    path: PathBuf,
    encoding: &'static Encoding,
    /// Says that the encoding was assumed.
    pub note: Option<String>,
}

impl TextFile {
    pub fn recognise(
        path: &Path,
        start: &[u8],
        given: Option<&'static Encoding>,
    ) -> Result<TextFile> {
        let zeros =
            |first: usize| start.iter().skip(first).step_by(2).filter(|&&byte| byte == 0).count();
        let (encoding, note) = match Encoding::for_bom(start).map(|(marked, _)| marked).or(given) {
            Some(encoding) => (encoding, None),
            None if zeros(1) > start.len() / 4 && zeros(1) > 4 * zeros(0) => (UTF_16LE, None),
            None if zeros(0) > start.len() / 4 && zeros(0) > 4 * zeros(1) => (UTF_16BE, None),
            None => match legacy_encoding(path)? {
                None => (UTF_8, None),
                Some(guess) if guess == WINDOWS_1252 => {
                    (guess, Some("read as Windows-1252".into()))
                }
                // The detector cannot tell the Latin alphabets apart by a few names.
                Some(guess) if is_latin(guess) => {
                    let note = format!(
                        "read as Windows-1252; if its accents are wrong, try --encoding {}",
                        guess.name()
                    );
                    (WINDOWS_1252, Some(note))
                }
                Some(guess) => {
                    return Err(Error::new(format!(
                        "it is not UTF-8, and looks more like {0} than Windows-1252: say which with --encoding {0} or --encoding windows-1252",
                        guess.name()
                    )));
                }
            },
        };
        Ok(TextFile { path: path.to_owned(), encoding, note })
    }

    pub fn open(&self) -> Result<Reader> {
        let file = File::open(&self.path)?;
        // UTF-8 passes as it is, so that a bad byte is found in its line instead of being replaced.
        let transcoded = Some(self.encoding).filter(|&encoding| encoding != UTF_8);
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding(transcoded)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(file.try_clone()?);
        Ok(Reader {
            bytes: BufReader::with_capacity(CHUNK_BYTES as usize, decoder),
            file,
            encoding: self.encoding,
        })
    }
}

fn is_latin(encoding: &'static Encoding) -> bool {
    let names = [
        "windows-1250",
        "windows-1254",
        "windows-1257",
        "windows-1258",
        "ISO-8859-2",
        "ISO-8859-4",
        "ISO-8859-13",
    ];
    names.contains(&encoding.name())
}

/// The likeliest encoding of a file, unless that is UTF-8, with perhaps a few bad bytes.
fn legacy_encoding(path: &Path) -> Result<Option<&'static Encoding>> {
    let mut file = BufReader::new(File::open(path)?);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let (mut good, mut bad, mut bad_chunks, mut chunk) = (0, 0, 0, Vec::new());
    while bad_chunks < ENOUGH_CHUNKS && file.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)? > 0
    {
        file.by_ref().take(CHUNK_BYTES).read_until(b'\n', &mut chunk)?;
        if !chunk.is_ascii() {
            for part in chunk.utf8_chunks() {
                good += part.valid().chars().filter(|c| !c.is_ascii()).count();
                bad += usize::from(!part.invalid().is_empty());
            }
            if str::from_utf8(&chunk).is_err() {
                detector.feed(&chunk, false);
                bad_chunks += 1;
            }
        }
        chunk.clear();
    }
    Ok((bad > good).then(|| detector.guess(None, Utf8Detection::Deny)))
}

/// A file's contents in UTF-8, which are yet to be checked.
pub struct Reader {
    pub bytes: BufReader<DecodeReaderBytes<File, Vec<u8>>>,
    file: File,
    encoding: &'static Encoding,
}

impl Reader {
    pub fn position(&self) -> u64 {
        (&self.file).stream_position().unwrap_or(0)
    }

    pub fn check<'a>(&self, bytes: &'a [u8]) -> Result<&'a str> {
        let is_whole =
            |text: &&str| self.encoding == UTF_8 || !text.contains(char::REPLACEMENT_CHARACTER);
        str::from_utf8(bytes).ok().filter(is_whole).ok_or_else(|| {
            let name = self.encoding.name();
            Error::new(format!(
                "the text is not valid {name}: correct it, or name its encoding with --encoding"
            ))
        })
    }
}

/// Joins letters and their accents, which some systems write apart, so that they equal what is typed.
pub fn composed(text: &str) -> Cow<'_, str> {
    match text.is_ascii() || is_nfc_quick(text.chars()) != IsNormalized::Maybe {
        true => text.into(),
        false => text.nfc().collect::<String>().into(),
    }
}
