//! Finds any of a list of short words in a text.
//!
//! An Aho-Corasick automaton takes longer to build than a small review takes to run. This needs
//! three small tables: which needles have a given byte in their first, second and third place.

use std::ops::Range;

pub(super) struct Needles {
    /// Each has at least three bytes.
    needles: Vec<&'static str>,
    ignore_case: bool,
    /// Bit `n` stands for the needles `n`, `n + 64` and so on.
    having: [[u64; 256]; 3],
}

impl Needles {
    pub fn exact(needles: Vec<&'static str>) -> Self {
        Self::new(needles, false)
    }

    /// The needles are given in lower case.
    pub fn in_any_case(needles: Vec<&'static str>) -> Self {
        Self::new(needles, true)
    }

    fn new(needles: Vec<&'static str>, ignore_case: bool) -> Self {
        let mut having = [[0; 256]; 3];
        for (index, needle) in needles.iter().enumerate() {
            for (table, byte) in having.iter_mut().zip(needle.bytes()) {
                table[usize::from(byte)] |= 1 << (index % 64);
                if ignore_case {
                    table[usize::from(byte.to_ascii_uppercase())] |= 1 << (index % 64);
                }
            }
        }
        Self {
            needles,
            ignore_case,
            having,
        }
    }

    /// Each hit with its needle's index, without overlap. Of two at one place, the longer wins.
    pub fn find_iter(&self, text: &str) -> impl Iterator<Item = (Range<usize>, usize)> {
        let mut from = 0;
        std::iter::from_fn(move || {
            let (hit, index) = self.find(text.as_bytes(), from)?;
            from = hit.end;
            Some((hit, index))
        })
    }

    fn find(&self, text: &[u8], from: usize) -> Option<(Range<usize>, usize)> {
        let [first, second, third] = &self.having;
        for (offset, start) in text[from..].windows(3).enumerate() {
            let candidates = first[usize::from(start[0])]
                & second[usize::from(start[1])]
                & third[usize::from(start[2])];
            if candidates != 0
                && let Some(index) = self.longest(&text[from + offset..], candidates)
            {
                let at = from + offset;
                return Some((at..at + self.needles[index].len(), index));
            }
        }
        None
    }

    fn longest(&self, rest: &[u8], candidates: u64) -> Option<usize> {
        let opens = |needle: &[u8]| match rest.get(..needle.len()) {
            Some(start) if self.ignore_case => start.eq_ignore_ascii_case(needle),
            start => start == Some(needle),
        };
        (0..self.needles.len())
            .filter(|index| candidates >> (index % 64) & 1 == 1)
            .filter(|&index| opens(self.needles[index].as_bytes()))
            .max_by_key(|&index| self.needles[index].len())
    }
}
