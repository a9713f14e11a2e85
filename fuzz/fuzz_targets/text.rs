#![no_main]

use vetdiff::change::{Text, splice_lines};
use vetdiff::output::{markdown, sarif, terminal_safe};
use vetdiff::secrets;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = Text::decode(bytes);
    for path in ["", "a.py", "a.yml", "a.sh", ".env"] {
        let masked = secrets::mask(path, text.as_str());
        assert_eq!(
            masked.matches('\n').count(),
            text.as_str().matches('\n').count()
        );
        for secret in secrets::find(path, text.as_str()) {
            assert!(text.as_str().get(secret.range).is_some());
        }
    }
    splice_lines(bytes, 2..3, "new");
    sarif::line_hashes(bytes);
    let shown = terminal_safe(text.as_str());
    assert!(!shown.contains(['\x1b', '\r']) && !shown.contains("##["));
    markdown::prose(text.as_str());
    markdown::code_span(text.as_str());
});
