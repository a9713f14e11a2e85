#![no_main]

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    for status in [200, 400, 429] {
        vetdiff::endpoint::read_any_reply(status, body);
    }
});
