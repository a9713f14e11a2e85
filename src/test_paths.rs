//! What a file's path says about its part in testing.

use crate::words::{is_listed, lower_case_words};

const FOLDERS: &str = "test tests __tests__ __mocks__ spec specs testdata testing e2e cypress \
    integrationtest testfixtures";
const SUFFIXES: &str = "_test _tests .test .spec -spec Test Tests";
const AID_WORDS: &str = "bench benches benchmarks cypress e2e factories fake fakes fixture \
    fixtures mock mocks playwright snap snapshots spec specs stories stub stubs test testcases \
    testdata testing tests testsuite testutil testutils unittest unittests";

/// Whether the file is a test, which no attacker reaches. Flows in it go unreported, so this takes
/// only the names that test runners go by.
pub fn is_test_path(path: &str) -> bool {
    let (folders, file) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let is_test_folder = |folder: &str| {
        let mut names = FOLDERS.split_ascii_whitespace();
        names.any(|name| name.eq_ignore_ascii_case(folder))
    };
    folders.split('/').any(is_test_folder)
        || stem.starts_with("test_")
        || matches!(stem, "tests" | "conftest")
        || SUFFIXES.split(' ').any(|suffix| stem.ends_with(suffix))
}

/// Whether the file is a test or likely serves one, as a mock or `application-test.yml` does. That
/// is a guess, good for lowering a severity and not for leaving code out.
pub fn serves_tests(path: &str) -> bool {
    is_test_path(path)
        || path.to_ascii_lowercase().starts_with("integration/")
        || (lower_case_words(path).iter()).any(|word| is_listed(AID_WORDS, word))
}
