//! Any bytes as a source file of every language. The analysis contains its own panics, but the
//! fuzzer's panic hook sees them first.
#![no_main]

use vetdiff::analysis::{self, Options};
use vetdiff::change::{Change, Filter, Snapshot};

const NAMES: [&str; 7] = [
    "a.py",
    "a.js",
    "a.tsx",
    "A.java",
    "a.go",
    "a.php",
    ".github/workflows/a.yml",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let holding = |bytes: &[u8]| {
        Snapshot::empty().with_files(NAMES.map(|name| (name.to_owned(), Some(bytes.to_vec()))))
    };
    let (base, head) = (holding(&bytes[..bytes.len() / 2]), holding(bytes));
    let change = Change::between(&base, &head, &Filter::default()).unwrap();
    let mut findings = analysis::analyse(&change, &Options::default()).findings;
    findings.extend(change.files.iter().flat_map(analysis::text::check));
    for finding in findings {
        let lines = head.read(&finding.path).unwrap().line_count().max(1);
        assert!(1 <= finding.line && finding.line <= finding.end_line && finding.end_line <= lines);
    }
});
