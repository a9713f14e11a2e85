//! Help, completions and the manual page cover every command.

use crate::support::TestRepo;

#[test]
fn every_command_says_what_it_does_in_its_help_and_in_the_manual() {
    let repo = TestRepo::plain_folder();
    let manual = repo.run(&["completions", "man"]);
    for (command, summary) in [
        ("action", "Review and publish"),
        ("merge", "Join the reports"),
        ("hook pre-push", "Review the push"),
    ] {
        let arguments: Vec<&str> = command.split(' ').chain(["--help"]).collect();
        assert!(repo.run(&arguments).stdout.starts_with(summary));
        let heading = format!(".SH \"VETDIFF {}\"", command.to_uppercase());
        manual.expect_text(&heading).expect_text(summary);
    }
    repo.run(&["completions", "bash"]).expect_text("--reason");
}
