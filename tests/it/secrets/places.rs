//! Where a secret stands: in a test or in the product, in a huge file, or in more files than one.

use super::{github_token, random};
use crate::review::{everything_sent, playing, read, review_with};
use crate::support::TestRepo;

/// Each finding as `path severity`.
fn found(files: &[(&str, &str)]) -> Vec<String> {
    let run = TestRepo::with(files).review(&["--all"]);
    run.findings_as(&["path", "severity"])
}

#[test]
fn no_word_in_a_path_lets_a_password_through() {
    let line = format!("password = '{}'\n", random(18, 1));
    let mut paths: Vec<&str> = "app/docs/store.py app/factories/store.py app/local/store.py \
        app/mocks/store.py app/samples/store.py app/vendor/store.py app/workflows/store.py \
        lib/i18n/store.rb src/lang/settings.ini src/speed_test.py tests/store.py"
        .split_whitespace()
        .collect();
    paths.sort();
    let files: Vec<(&str, &str)> = paths.iter().map(|path| (*path, &*line)).collect();
    let expected: Vec<String> = paths.iter().map(|path| format!("{path} high")).collect();
    assert_eq!(found(&files), expected);
}

#[test]
fn a_suites_passwords_are_no_findings_but_a_real_token_there_is() {
    let password = format!("password = '{}'\n", random(18, 1));
    let test = format!("import pytest\n{password}");
    let spec = "import { it } from 'vitest';\n";
    let made_up = format!("{spec}check('ghp_{}');\n", "sample".repeat(6));
    let files = [
        ("tests/test_login.py", &*test),
        ("tests/helpers/users.py", &password),
        ("tests/data/users.ini", &password),
        (
            "tests/test_deploy.py",
            &format!("{test}token = '{}'\n", github_token(1)),
        ),
        ("web/token.spec.ts", &made_up),
        // The router serves this one, whatever lies beside it.
        ("app/api/tests/route.ts", &password),
        ("app/api/tests/route.test.ts", spec),
    ];
    assert_eq!(
        found(&files),
        ["app/api/tests/route.ts high", "tests/test_deploy.py high"]
    );
}

#[test]
fn a_secret_is_found_on_its_line_in_a_file_of_any_size() {
    let rows = "\n".repeat(1_200_000);
    let secret = |seed| format!("token = '{}'\n", github_token(seed));
    let repo = TestRepo::with(&[("dump.txt", &format!("{rows}{}", secret(1)))]);
    repo.commit_files(&[("dump.txt", &format!("{rows}{}{}", secret(1), secret(2)))]);
    let run = repo.review(&["--commit", "HEAD"]);
    assert_eq!(run.findings(), ["dump.txt:1200002 hardcoded-secret"]);
    assert_eq!(
        run.json()["findings"][0]["excerpt"],
        "token = '[masked secret]'"
    );
}

#[test]
fn a_token_across_the_edge_of_a_window_is_found_once() {
    // One line, so that the windows cannot be cut at a line break.
    let line = format!("{}{}", " ".repeat((1 << 20) - 20), github_token(1));
    let text = format!("{line}{}{}", " ".repeat(40_000), "\n".repeat(1_000_001));
    let run = TestRepo::with(&[("dump.txt", &text)]).review(&["--all"]);
    assert_eq!(run.findings(), ["dump.txt:1 hardcoded-secret"]);
}

#[test]
fn a_value_known_in_one_file_is_masked_in_all_and_code_stays() {
    let (in_change, in_base, unchanged) = ("Marmot2031", "Badger1877", "Weasel6604");
    let repo = TestRepo::with(&[
        ("old.py", &format!("password = '{in_base}'\n")),
        (".env", &format!("DB_PASSWORD={unchanged}\n")),
    ]);
    repo.commit_files(&[
        ("old.py", "password = None\n"),
        ("new.py", &format!("password = '{in_change}'\n")),
        (
            "jobs/run.sh",
            &format!("seal -k{in_change} {in_base} {unchanged}\n"),
        ),
        (
            "job.rb",
            &format!("password = 'administrator'\nrole == 'administrator'\n{in_change}(x)\n"),
        ),
    ]);
    let model = playing(vec![vec![read("jobs/run.sh")]]);
    review_with(&repo, &model, &[]);
    let sent = everything_sent(&model);
    let masks = "seal -k[masked secret] [masked secret] [masked secret]";
    for part in [masks, "role == 'administrator'", "Marmot2031(x)"] {
        assert!(sent.contains(part), "{part} is not in {sent}");
    }
}

#[test]
fn a_secret_beside_another_flaw_is_masked_in_its_excerpt_and_its_trace() {
    let key = random(40, 1);
    let code = format!(
        "import os\nfrom flask import request\ndef f():\n    \
         line = 'sync ' + request.args['x'] + '{key}'\n    os.system(line + '{key}')\n"
    );
    let repo = TestRepo::with(&[("app.py", &code)]);
    for format in ["text", "json", "markdown", "sarif"] {
        let run = repo.run(&["review", "--all", "--format", format]);
        assert!(
            !run.expect_text("command-injection")
                .all_output()
                .contains(&key[..12])
        );
    }
}

#[test]
fn a_credential_that_the_analysis_reports_is_one_finding_in_its_words() {
    let code = "import jwt\ndef issue(claims):\n    return jwt.encode(claims, 'Marmot2031!x')\n";
    let report = TestRepo::with(&[("app.py", code)])
        .review(&["--all"])
        .json();
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(findings.len(), 1);
    assert!(
        findings[0]["message"]
            .as_str()
            .unwrap()
            .contains("signs tokens")
    );
}

#[test]
fn a_variable_that_the_bundler_publishes_may_hold_only_a_public_key() {
    let code = "a(import.meta.env.VITE_MAPS_KEY, process.env.MAIL_SECRET);\n\
        // process.env.NEXT_PUBLIC_OLD_SECRET\n\
        b(process.env.NEXT_PUBLIC_SHOW_PASSWORD, import.meta.env.VITE_CLIENT_SECRET);\n\
        c(process.env.REACT_APP_SENDGRID_API_KEY, import.meta.env.VITE_CLIENT_SECRET);\n";
    let run = TestRepo::with(&[("ui.js", code)]).review(&["--all"]);
    assert_eq!(
        run.findings(),
        ["ui.js:3 secret-in-bundle", "ui.js:4 secret-in-bundle"]
    );
}

#[test]
fn an_encoded_certificate_is_public_unless_it_comes_with_its_key() {
    use base64::prelude::{BASE64_STANDARD, Engine};

    let body = super::random(64, 5);
    let certificate = format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n");
    let bundle = certificate.clone() + &super::private_key_lines().join("\n");
    let [public, private] = [certificate, bundle].map(|pem| BASE64_STANDARD.encode(pem));
    let code = format!("cluster_auth = \"{public}\"\nclient_auth = \"{private}\"\n");
    let run = TestRepo::with(&[("main.tfvars", &code)]).review(&["--all"]);
    assert_eq!(run.findings(), ["main.tfvars:2 hardcoded-secret"]);
}

#[test]
fn settings_that_only_a_developers_machine_reads_do_not_block() {
    let settings = format!("{{\"SSH_PASSWORD\": \"{}\"}}\n", super::random(24, 6));
    let severity = |path| {
        let run = TestRepo::with(&[(path, &settings)]).review(&["--all"]);
        run.json()["findings"][0]["severity"].clone()
    };
    assert_eq!(severity("Shop/Properties/launchSettings.json"), "medium");
    assert_eq!(severity("Shop/appsettings.json"), "high");
}

#[test]
fn a_translated_manual_and_a_source_map_do_not_block() {
    let line = format!("\"password = '{}'\"\n", random(18, 1));
    let files = ["app/locale/fr.po", "docs/fr.po", "static/app.js.map"].map(|path| (path, &*line));
    assert_eq!(
        found(&files),
        [
            "app/locale/fr.po high",
            "docs/fr.po low",
            "static/app.js.map low"
        ]
    );
}

#[test]
fn a_password_that_only_rusts_tests_compile_is_no_finding() {
    let constant = format!("const PASSWORD: &str = \"{}\";\n", random(18, 1));
    let inline = format!("#[cfg(test)]\nmod login_checks {{\n    {constant}}}\n");
    let files = [
        ("src/lib.rs", "#[cfg(test)]\nmod logins;\nmod shipped;\n"),
        ("src/logins.rs", &*constant),
        ("src/shipped.rs", &*constant),
        ("src/inside.rs", &*inline),
        (
            "src/after.rs",
            &format!("#[cfg(test)]\nmod tests {{\n}}\n{constant}"),
        ),
    ];
    assert_eq!(found(&files), ["src/after.rs high", "src/shipped.rs high"]);
}

#[test]
fn a_value_that_ejson_has_encrypted_is_no_finding() {
    let (key, nonce, text) = (random(44, 1), random(32, 2), random(60, 3));
    let sealed = format!("{{ \"password\": \"EJ[1:{key}:{nonce}:{text}]\" }}\n");
    let plain = format!("{{ \"password\": \"{nonce}\" }}\n");
    let files = [("sealed.ejson", &*sealed), ("plain.ejson", &*plain)];
    assert_eq!(found(&files), ["plain.ejson high"]);
}

#[test]
fn only_the_sections_for_development_and_tests_of_a_rails_setting_do_not_block() {
    let section = |name, seed| format!("{name}:\n  password: {}\n", random(18, seed));
    let text = section("development", 1) + &section("test", 2) + &section("production", 3);
    let path = "config/database.yml";
    let expected = ["high", "medium", "medium"].map(|severity| format!("{path} {severity}"));
    assert_eq!(found(&[(path, &text)]), expected);
}
