#![no_main]

use vetdiff::github::Marker;

libfuzzer_sys::fuzz_target!(|body: &str| {
    if let Some(marker) = Marker::parse(body) {
        let again = Marker::parse(&marker.to_string()).expect("a marker reads back");
        assert_eq!(again.kind(), marker.kind());
    }
});
