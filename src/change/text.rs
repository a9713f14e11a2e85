//! The one decoder: bytes as people save them, to text with numbered lines.
//!
//! Decoding never fails and never drops code. A byte-order mark is removed and CRLF becomes LF.
//! NULs and lone carriage returns stay, and lines are numbered by LF alone, as git numbers them.

use std::ops::{Range, RangeInclusive};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text {
    content: String,
    line_starts: Vec<u32>,
}

impl Text {
    pub fn new(content: String) -> Self {
        let content = if content.contains("\r\n") {
            content.replace("\r\n", "\n")
        } else {
            content
        };
        let after_breaks = memchr::memchr_iter(b'\n', content.as_bytes()).map(|at| at + 1);
        let line_starts = std::iter::once(0)
            .chain(after_breaks)
            .filter(|&start| start < content.len())
            .map(|start| start as u32)
            .collect();
        Self {
            content,
            line_starts,
        }
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let content = Encoding::of(bytes).decode(bytes);
        match content.strip_prefix('\u{feff}') {
            Some(rest) => Self::new(rest.to_owned()),
            None => Self::new(content),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.content
    }

    pub fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    /// With the index of its lines.
    pub(super) fn bytes_held(&self) -> u64 {
        (self.content.len() + size_of_val(&self.line_starts[..])) as u64
    }

    /// Line `number`, from 1, without its line break. Empty past the end.
    pub fn line(&self, number: u32) -> &str {
        self.lines(number..=number)
    }

    /// These lines, without the last line break. The range is cut to the lines that exist.
    pub fn lines(&self, numbers: RangeInclusive<u32>) -> &str {
        let lines = &self.content[self.byte_range(numbers)];
        lines.strip_suffix('\n').unwrap_or(lines)
    }

    /// Where these lines lie in `as_str()`, with the last line break.
    pub fn byte_range(&self, numbers: RangeInclusive<u32>) -> Range<usize> {
        let start_of = |index: u32| {
            let start = self.line_starts.get(index as usize);
            start.map_or(self.content.len(), |&start| start as usize)
        };
        let start = start_of(numbers.start().saturating_sub(1));
        start..start_of(*numbers.end()).max(start)
    }

    /// The number of the line that holds this byte of `as_str()`.
    pub fn line_at(&self, offset: usize) -> u32 {
        (self
            .line_starts
            .partition_point(|&start| start as usize <= offset) as u32)
            .max(1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    /// Not valid UTF-8: stray bytes are read as Windows-1252, and the rest still as UTF-8.
    Legacy,
    /// UTF-16 or UTF-32.
    Wide {
        unit_bytes: usize,
        big_endian: bool,
    },
}

impl Encoding {
    pub fn of(bytes: &[u8]) -> Self {
        let wide = match bytes {
            [0xff, 0xfe, 0, 0, ..] => Some((4, false)),
            [0, 0, 0xfe, 0xff, ..] => Some((4, true)),
            [0xff, 0xfe, ..] => Some((2, false)),
            [0xfe, 0xff, ..] => Some((2, true)),
            [_, 0, ..] if mostly_zero(&bytes[1..]) => Some((2, false)),
            [0, ..] if mostly_zero(bytes) => Some((2, true)),
            _ => None,
        };
        match wide {
            Some((unit_bytes, big_endian)) if !holds_narrow_text(bytes) => Self::Wide {
                unit_bytes,
                big_endian,
            },
            _ if str::from_utf8(bytes).is_ok() => Self::Utf8,
            _ => Self::Legacy,
        }
    }

    /// Keeps a byte-order mark and line ends as they are.
    pub fn decode(self, bytes: &[u8]) -> String {
        let Self::Wide {
            unit_bytes,
            big_endian,
        } = self
        else {
            return decode_narrow(bytes);
        };
        let units = bytes.chunks(unit_bytes).map(|unit| {
            let append = |value: u32, byte: &u8| value << 8 | u32::from(*byte);
            match big_endian {
                true => unit.iter().fold(0, append),
                false => unit.iter().rev().fold(0, append),
            }
        });
        let or_replacement = |decoded: Option<char>| decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
        match unit_bytes {
            2 => char::decode_utf16(units.map(|unit| unit as u16))
                .map(|decoded| or_replacement(decoded.ok()))
                .collect(),
            _ => units.map(char::from_u32).map(or_replacement).collect(),
        }
    }

    /// None when the encoding lacks one of the characters.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Utf8 => Some(text.as_bytes().to_vec()),
            Self::Legacy => {
                let (bytes, _, lossy) = encoding_rs::WINDOWS_1252.encode(text);
                (!lossy).then(|| bytes.into_owned())
            }
            Self::Wide {
                unit_bytes,
                big_endian,
            } => {
                let units: Vec<u32> = match unit_bytes {
                    2 => text.encode_utf16().map(u32::from).collect(),
                    _ => text.chars().map(u32::from).collect(),
                };
                let bytes_of = |unit: u32| match big_endian {
                    true => unit.to_be_bytes()[4 - unit_bytes..].to_vec(),
                    false => unit.to_le_bytes()[..unit_bytes].to_vec(),
                };
                Some(units.into_iter().flat_map(bytes_of).collect())
            }
        }
    }
}

fn decode_narrow(bytes: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.to_owned();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        let (stray, _) = encoding_rs::WINDOWS_1252.decode_without_bom_handling(chunk.invalid());
        text.push_str(&stray);
    }
    text
}

/// Whether nearly every other byte is zero, as in UTF-16 source code saved without a mark.
fn mostly_zero(bytes: &[u8]) -> bool {
    let zeros = bytes.iter().step_by(2).filter(|&&byte| byte == 0).count();
    zeros * 10 >= bytes.len().div_ceil(2) * 8
}

/// A shell or PHP runs plain text that follows a byte-order mark, while UTF-16 would show it as
/// harmless ideographs. Real wide text practically never holds so long a run of printable bytes.
fn holds_narrow_text(bytes: &[u8]) -> bool {
    bytes
        .split(|byte| !matches!(byte, b' '..=b'~' | b'\t' | b'\n' | b'\r'))
        .any(|run| run.len() >= 20)
}
