//! The hash by which code scanning follows an alert from one commit to the next.

use std::collections::HashMap;

const WINDOW: usize = 100;
const END_OF_FILE: u16 = u16::MAX;
const LINE_FEED: u16 = b'\n' as u16;

/// `primaryLocationLineHash` for each line, from the first, exactly as `upload-sarif` computes it:
/// a hash of the 100 UTF-16 units that start there, spaces and tabs aside, and how often it occurred.
pub fn line_hashes(raw_file_bytes: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(raw_file_bytes);
    let text = text
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace([' ', '\t'], "");
    let units: Vec<u16> = text.encode_utf16().chain([END_OF_FILE]).collect();
    let starts = (0..units.len()).filter(|&at| at == 0 || units[at - 1] == LINE_FEED);
    let mut occurrences: HashMap<u64, u32> = HashMap::new();
    let line_hash = |start: usize| {
        let window = units[start..]
            .iter()
            .chain(std::iter::repeat(&0))
            .take(WINDOW);
        let hash = window.fold(0_u64, |hash, &unit| {
            hash.wrapping_mul(37).wrapping_add(unit.into())
        });
        let count = occurrences.entry(hash).or_default();
        *count += 1;
        format!("{hash:x}:{count}")
    };
    starts.map(line_hash).collect()
}
