//! A text file line by line, whatever its compression, encoding and line ends.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

const MAX_MEGABYTES: usize = 16;
pub const MAX_LINE_BYTES: usize = MAX_MEGABYTES << 20;

/// A file's bytes, unpacked, and whether they were gzipped.
pub fn unpack(path: &Path) -> Result<(Box<dyn BufRead>, bool)> {
    let mut file = BufReader::new(File::open(path)?);
    if file.fill_buf()?.starts_with(b"\x1f\x8b") {
        return Ok((Box::new(BufReader::new(MultiGzDecoder::new(file))), true));
    }
    Ok((Box::new(file), false))
}

#[derive(Clone, Debug)]
pub struct Line {
    pub number: u64,
    pub text: String,
    pub end: &'static str,
}

pub struct Lines {
    reader: Box<dyn BufRead>,
    pub gzipped: bool,
    number: u64,
    is_utf16: bool,
    /// The first line that only UTF-8 explains, and the first that it cannot.
    first_utf8: Option<u64>,
    first_legacy: Option<u64>,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self> {
        let (mut reader, gzipped) = unpack(path)?;
        let start = reader.fill_buf()?;
        let (encoding, mark) = Encoding::for_bom(start).unwrap_or(match start {
            [1..=255, 0, _, 0, ..] => (UTF_16LE, 0),
            [0, 1..=255, 0, _, ..] => (UTF_16BE, 0),
            _ => (UTF_8, 0),
        });
        reader.consume(mark);
        let is_utf16 = encoding != UTF_8;
        if is_utf16 {
            let decoded = DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(reader);
            reader = Box::new(BufReader::new(decoded));
        }
        Ok(Self { reader, gzipped, number: 0, is_utf16, first_utf8: None, first_legacy: None })
    }

    /// Whether everything read so far was UTF-8.
    pub fn is_utf8(&self) -> bool {
        !self.is_utf16 && self.first_legacy.is_none()
    }

    pub fn warning(&self) -> Option<String> {
        self.first_legacy
            .map(|line| format!("line {line} is not UTF-8, so the file was read as Windows-1252"))
    }

    fn read(&mut self) -> Result<Option<Line>> {
        self.number += 1;
        let mut bytes = Vec::new();
        let end = loop {
            let buffer = self.reader.fill_buf()?;
            let found = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let length = found.unwrap_or(buffer.len());
            bytes.extend_from_slice(&buffer[..length]);
            self.reader.consume(length);
            ensure!(bytes.len() <= MAX_LINE_BYTES, "it is longer than the limit of {MAX_MEGABYTES} MB");
            match found {
                Some(_) => break self.line_end()?,
                None if length > 0 => {}
                None if bytes.is_empty() => return Ok(None),
                None => break "",
            }
        };
        Ok(Some(Line { number: self.number, text: self.decode(bytes)?, end }))
    }

    fn line_end(&mut self) -> Result<&'static str> {
        let mut first = [0];
        self.reader.read_exact(&mut first)?;
        if first == *b"\n" {
            return Ok("\n");
        }
        if !self.reader.fill_buf()?.starts_with(b"\n") {
            return Ok("\r");
        }
        self.reader.consume(1);
        Ok("\r\n")
    }

    fn decode(&mut self, bytes: Vec<u8>) -> Result<String> {
        let text = match String::from_utf8(bytes) {
            Ok(text) if text.is_ascii() => return Ok(text),
            Ok(text) => {
                if self.is_utf16 && text.contains('\u{fffd}') {
                    bail!("it is not valid UTF-16. Export it again");
                }
                self.first_utf8.get_or_insert(self.number);
                // Files that were joined end to end have a byte-order mark at each seam.
                text.trim_start_matches('\u{feff}').to_owned()
            }
            Err(error) => {
                self.first_legacy.get_or_insert(self.number);
                let text = WINDOWS_1252.decode_without_bom_handling(error.as_bytes()).0;
                let undefined = |c: char| ('\u{80}'..='\u{9f}').contains(&c);
                if text.contains(undefined) {
                    bail!("it is neither UTF-8 nor Windows-1252. Save the file as UTF-8");
                }
                text.into_owned()
            }
        };
        if let (Some(utf8), Some(other)) = (self.first_utf8, self.first_legacy) {
            bail!("the file mixes encodings: line {utf8} is UTF-8 and line {other} is not. Save it as UTF-8");
        }
        Ok(text)
    }
}

impl Iterator for Lines {
    type Item = Result<Line>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().with_context(|| format!("line {}", self.number)).transpose()
    }
}
