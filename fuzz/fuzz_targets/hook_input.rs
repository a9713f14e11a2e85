#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| {
    let _ = vetdiff::hook::Push::parse(Some("origin".to_owned()), input);
});
