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
    let is_test_folder = |folder: &str| {
        let mut names = FOLDERS.split_ascii_whitespace();
        names.any(|name| name.eq_ignore_ascii_case(folder))
    };
    if let Some(module) = maven_module(path) {
        return module.split('/').any(is_test_folder);
    }
    let (folders, file) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    folders.split('/').any(is_test_folder)
        || stem.starts_with("test_")
        || matches!(stem, "tests" | "conftest")
        || SUFFIXES.split(' ').any(|suffix| stem.ends_with(suffix))
}

/// Whether the file is a test or likely serves one, as a mock or `application-test.yml` does. That
/// is a guess, good for lowering a severity and not for leaving code out.
pub fn serves_tests(path: &str) -> bool {
    let words = lower_case_words(maven_module(path).unwrap_or(path));
    is_test_path(path)
        || path.to_ascii_lowercase().starts_with("integration/")
        || words.iter().any(|word| is_listed(AID_WORDS, word))
}

/// What precedes `src/main/`. Maven and Gradle compile all code below that into the product, so the
/// names there are a package's and a class's, and say nothing of the file's purpose.
pub fn maven_module(path: &str) -> Option<&str> {
    let (_, extension) = path.rsplit_once('.')?;
    let (module, _) = path.split_once("src/main/")?;
    let is_whole_name = module.is_empty() || module.ends_with('/');
    (is_whole_name && is_listed("java kt scala groovy", extension)).then_some(module)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_that_is_built_into_the_product_is_no_test_whatever_its_name() {
        assert!(!serves_tests("api/src/main/java/org/spec/LoadTest.java"));
        assert!(is_test_path("api/src/test/java/org/Helper.java"));
        assert!(is_test_path("e2e/src/main/java/org/Helper.java"));
        assert!(is_test_path("src/main/menu.test.ts"));
    }
}
