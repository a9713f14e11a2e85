//! A flow through the session or a table is new when the change wrote either of its halves.

use super::{review_change, review_files};

const NONE: [&str; 0] = [];
const SAVE: &str = "<?php
$insert = $pdo->prepare('INSERT INTO notes (body) VALUES (?)');
$insert->execute([$_POST['body']]);
";
const SHOW: &str = "<?php
$found = mysqli_query($link, 'SELECT body FROM notes');
$note = mysqli_fetch_assoc($found);
echo $note['body'];
";

fn escaped(code: &str, value: &str) -> String {
    code.replace(value, &format!("htmlspecialchars({value})"))
}

#[test]
fn a_new_use_of_stored_input_is_traced_from_the_request_that_stores_it() {
    let run = review_change(&[("save.php", SAVE)], &[("show.php", SHOW)]);
    assert_eq!(run.expect_code(0).findings(), ["show.php:4 xss"]);
    let finding = &run.json()["findings"][0];
    assert_eq!(finding["severity"], "medium");
    assert_eq!(finding["trace"][0]["path"], "save.php");
    assert_eq!(
        finding["trace"][1]["note"],
        "it is stored in the column `notes.body`"
    );
}

#[test]
fn a_new_way_to_fill_a_printed_column_is_reported() {
    let run = review_change(&[("show.php", SHOW)], &[("save.php", SAVE)]);
    assert_eq!(run.findings(), ["save.php:3 xss"]);
}

#[test]
fn escaping_at_either_end_is_enough_until_it_is_removed() {
    let (save, show) = (
        escaped(SAVE, "$_POST['body']"),
        escaped(SHOW, "$note['body']"),
    );
    let safe = review_change(&[("save.php", &save)], &[("show.php", SHOW)]);
    assert_eq!(safe.findings(), NONE);
    let safe = review_change(&[("show.php", &show)], &[("save.php", SAVE)]);
    assert_eq!(safe.findings(), NONE);
    let removed = review_change(
        &[("save.php", &save), ("show.php", SHOW)],
        &[("save.php", SAVE)],
    );
    assert_eq!(removed.findings(), ["save.php:3 xss"]);
}

#[test]
fn editing_around_either_half_introduces_nothing() {
    let base = [("save.php", SAVE), ("show.php", SHOW)];
    for (path, code) in base {
        let edited = format!("{code}$done = true;\n");
        assert_eq!(review_change(&base, &[(path, &edited)]).findings(), NONE);
    }
}

#[test]
fn the_other_half_is_found_under_a_name_of_several_words() {
    let [save, show] = [SAVE, SHOW].map(|code| code.replace("notes", "diary_entries"));
    let run = review_change(&[("show.php", &show)], &[("save.php", &save)]);
    assert_eq!(run.findings(), ["save.php:3 xss"]);
}

#[test]
fn a_tree_that_is_reviewed_in_parts_has_the_findings_of_a_small_one() {
    let caller = "<?php\nrequire_once '../z/run.php';\nrun($_GET['tool']);\n";
    let mut files = vec![
        ("a/caller.php", caller),
        ("a/save.php", SAVE),
        (
            "z/run.php",
            "<?php\nfunction run($tool) { system($tool); }\n",
        ),
        ("z/show.php", SHOW),
    ];
    let small = review_files(&files);
    assert_eq!(
        small.findings(),
        ["z/run.php:2 command-injection", "z/show.php:4 xss"]
    );

    let padding = format!("{}\n", " ".repeat(999)).repeat(4_500);
    files.extend([("m/one.py", padding.as_str()), ("m/two.py", &padding)]);
    let large = review_files(&files);
    assert_eq!(large.json()["findings"], small.json()["findings"]);
    assert_eq!(large.json()["status"], "complete");
}
