//! Telling tests from product code. A name only makes a file a candidate; what it holds decides.

pub mod rust;

use std::sync::LazyLock;

use crate::words::{is_listed, lower_case_words};

const FOLDERS: &str = "test tests __tests__ __mocks__ spec specs testdata testing e2e cypress \
    integrationtest testfixtures";
const SUFFIXES: &str = "_test _tests .test .spec -spec Test Tests";
const AID_WORDS: &str = "bench benches benchmarks cypress e2e factories fake fakes fixture \
    fixtures mock mocks playwright snap snapshots spec specs stories stub stubs test testcases \
    testdata testing tests testsuite testutil testutils unittest unittests";

/// What only a test framework's users write: its import, its base class, or its way to declare a test.
const FRAMEWORK_SIGNS: &str = r#"(?xm-u)
    ^\s*(import|from)\s+(pytest|unittest|nose|doctest|hypothesis|mock|behave|testtools|[\w.]+\.test(s|ing|case|utils)?)\b
  | ^\s*(async\s+)?def\s+test\w*\s*\((?s:.*?)\bassert
  | ^\s*class\s+\w+\s*(\(|extends\s|<\s|:\s)[\w.:\\,\s]*(TestCase|Test|Tests|TestBase|Spec|Specification)\b
  | ^\s*((final|abstract|public)\s+)+class\s+\w+\s+extends\s+[\w.\\]*(TestCase|Test|TestBase)\b
  | (from\s*|require\s*\(\s*|import\s+)['"](node:test|bun:test|vitest|jest|mocha|chai|ava|tap|tape|uvu|qunit|sinon|supertest|cypress|@jest/|@playwright/test|@testing-library/)
  | ^\s*(RSpec\.|QUnit\.|Deno\.)?(describe|it|test|suite|context|specify|beforeEach|beforeAll|beforeSuite)(\.\w+)*[(\s]\s*(['"`]|\(\)\s*=>|async\b|function\b)
  | ^\s*(RSpec\.describe|FactoryBot\.define)\b | require(_relative)?\s+['"][\w./]*(rspec|minitest|test/unit|(spec|test|rails)_helper)
  | ^\s*import\s+(static\s+)?(org\.(junit|testng|mockito|assertj|scalatest)|junit\.|spock\.|kotlin\.test|io\.kotest|XCTest)
  | ^\s*(import\s+)?(\w+\s+)?"(testing|net/http/httptest|github\.com/(stretchr/testify|onsi/g)[\w/]*)"
  | \b(PHPUnit|Codeception|PhpSpec|Behat|Mockery)[\\_] | \$this->assert[A-Z] | ^--TEST--
  | ^\s*using\s+(Xunit|NUnit|Microsoft\.VisualStudio\.TestTools) | ^\s*\[(Fact|Theory|Test|TestMethod)\b
  | ^\s*\#\[(\w+::)?(\w+_|rs)?test\b | ^\s*@(Test\b|test\s+") | \bExUnit\b | \bgtest/gtest\.h
"#;
/// Below one of these, a folder named `tests` is a part of a site's address.
const SERVED_FOLDERS: &str = "api routes pages controllers public public_html www htdocs wwwroot";

/// Whether the text is written for a test framework, or the build never ships a file at this path.
pub fn uses_test_framework(path: &str, text: &str) -> bool {
    static SIGNS: LazyLock<regex::bytes::Regex> =
        LazyLock::new(|| regex::bytes::Regex::new(FRAMEWORK_SIGNS).expect("the pattern is valid"));
    is_left_out_of_builds(path) || SIGNS.is_match(text.as_bytes())
}

/// Go, Maven and Gradle compile these into tests alone.
pub fn is_left_out_of_builds(path: &str) -> bool {
    let is_jvm = [".java", ".kt", ".scala", ".groovy"]
        .iter()
        .any(|extension| path.ends_with(extension));
    let in_test_sources = path.starts_with("src/test/") || path.contains("/src/test/");
    path.ends_with("_test.go") || is_jvm && in_test_sources && maven_module(path).is_none()
}

/// Whether a web server or a router may serve the file for the folder that it is in.
pub fn is_in_served_folder(path: &str) -> bool {
    let mut folders = path.split('/').rev().skip(1);
    folders.any(|folder| is_listed(SERVED_FOLDERS, folder))
}

/// Whether the file has one of the names that test runners go by. That alone makes it no test.
pub fn is_test_path(path: &str) -> bool {
    let is_test_folder = |folder: &str| {
        let mut names = FOLDERS.split_ascii_whitespace();
        // A .NET solution has a project for its tests: `Shop.UnitTests`.
        let project = folder.rsplit_once('.').map_or("", |(_, last)| last);
        names.any(|name| name.eq_ignore_ascii_case(folder))
            || project.ends_with("Test")
            || project.ends_with("Tests")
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
    fn a_framework_is_known_by_its_import_its_base_class_or_its_blocks() {
        for text in [
            "import pytest\n",
            "from django.test import Client\n",
            "class Orders(BaseTestCase):\n",
            "def test_total():\n    assert total() == 3\n",
            "const { expect } = require('chai');\n",
            "describe('orders', () => {});\n",
            "final class OrderTest extends TestCase {}\n",
            "import org.junit.jupiter.api.Test;\n",
            "import (\n\t\"testing\"\n)\n",
            "RSpec.describe Order do\n",
            "using Xunit;\n",
        ] {
            assert!(uses_test_framework("a", text), "{text}");
        }
        for text in [
            "<?php system($_GET['host']);",
            "def test_connection(host):\n    return ping(host)\n",
            "if (pattern.test('a')) run();\n",
        ] {
            assert!(!uses_test_framework("a", text), "{text}");
        }
    }

    #[test]
    fn code_that_is_built_into_the_product_is_no_test_whatever_its_name() {
        assert!(!serves_tests("api/src/main/java/org/spec/LoadTest.java"));
        assert!(is_test_path("api/src/test/java/org/Helper.java"));
        assert!(is_test_path("e2e/src/main/java/org/Helper.java"));
        assert!(is_test_path("src/main/menu.test.ts"));
    }
}
