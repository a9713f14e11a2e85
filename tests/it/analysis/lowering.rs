//! Syntax whose meaning a lowering must get right, and what it may cost.

use super::review_files;

#[test]
fn long_conditions_are_not_nesting_in_any_language() {
    let tests = " || a".repeat(3000);
    let files = [
        ("a.js", format!("x = a{tests};\n")),
        ("a.go", format!("package a\nvar x = a{tests}\n")),
        ("A.java", format!("class A {{ boolean x = a{tests}; }}\n")),
        ("a.php", format!("<?php $x = a{};\n", " or a".repeat(3000))),
    ];
    let run = review_files(&files.each_ref().map(|(path, text)| (*path, text.as_str())));
    for (path, _) in &files {
        assert_eq!(run.coverage(path)["status"], "reviewed", "{path}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_whose_tree_would_pass_a_cap_on_memory_is_unreviewed() {
    let folder = crate::support::TestRepo::plain_folder();
    folder.write("open.js", format!("x = {}", "[".repeat(6_000_000)));
    let script = "ulimit -v 1048576; exec vetdiff --no-model --dir .";
    let run = crate::support::Run::of(folder.command("sh").args(["-c", script]));
    run.expect_code(3).expect_text("limit on memory");
}

#[test]
fn an_increment_after_a_variable_yields_its_old_value() {
    let code = "app.get('/', (req, res) => {
  const parts = [req.query.code, '1'];
  let next = 0;
  eval(parts[next++]);
  eval(parts[next++]);
});\n";
    assert_eq!(
        review_files(&[("a.js", code)]).findings(),
        ["a.js:4 code-injection"]
    );
}

#[test]
fn arguments_holds_what_a_function_was_given() {
    let code = "function run(label) {
  eval(arguments[0]);
  return () => eval(arguments[1]);
}
app.get('/', (req, res) => run('1', req.query.code)());\n";
    assert_eq!(
        review_files(&[("a.js", code)]).findings(),
        ["a.js:3 code-injection"]
    );
}

#[test]
fn input_that_names_a_class_chooses_the_code_that_runs() {
    let code = "<?php
$class = $_GET['class'];
new $class();
$report = 'Report' . $_GET['kind'];
new $report();
function make($class) { return new $class(); }\n";
    assert_eq!(
        review_files(&[("a.php", code)]).findings(),
        ["a.php:3 code-injection"]
    );
}

#[test]
fn a_parameter_by_reference_changes_the_callers_variable() {
    let code = "<?php
function clean(&$value) { $value = (int) $value; }
function copied($value) { $value = (int) $value; }
function filter(&$command, $name) { $command .= ' ' . $name; }
function read(&$into) { $into = $_GET['c']; }
$a = $_GET['a']; clean($a); system($a);
$b = $_GET['b']; copied($b); system($b);
$list = 'ls'; filter($list, $_GET['name']); system($list);
read($given); system($given);\n";
    let expected = [7, 8, 9].map(|line| format!("a.php:{line} command-injection"));
    assert_eq!(review_files(&[("a.php", code)]).findings(), expected);
}

#[test]
fn assignments_nested_in_their_own_targets_end() {
    let nested = format!("{}i{}", "a[".repeat(60), "]++".repeat(60));
    let run = review_files(&[(
        "a.js",
        &format!("function f(a, i) {{ return; {nested}; }}\n"),
    )]);
    assert_eq!(run.coverage("a.js")["status"], "reviewed");
}
