//! Installing and removing the hook.

use super::Checkout;
use crate::support::Run;

const HOOK: &str = ".git/hooks/pre-push";
const SETTINGS: &str = "../home/.config/vetdiff/config.toml";

#[track_caller]
fn assert_guarded(repo: &Checkout) {
    repo.add_secret("leak.py");
    repo.push(&["origin", "HEAD"])
        .expect_code(1)
        .expect_text("leak.py:1");
}

#[test]
fn both_commands_can_run_twice() {
    let repo = Checkout::published();
    let first = repo.run(&["hook", "install"]);
    first
        .expect_text("Installed")
        .expect_text("built-in analysis will review each push");
    repo.run(&["hook", "install"])
        .expect_code(0)
        .expect_text("already installed");
    assert_guarded(&repo);
    repo.run(&["hook", "uninstall"])
        .expect_code(0)
        .expect_text("Removed");
    repo.run(&["hook", "uninstall"])
        .expect_code(0)
        .expect_text("not installed");
    repo.push(&[]).expect_code(0);
}

#[test]
fn the_shipped_script_works_as_it_is() {
    let repo = Checkout::published();
    std::fs::copy(
        crate::support::project_path("hooks/pre-push"),
        repo.root.join(HOOK),
    )
    .unwrap();
    assert_guarded(&repo);
}

#[test]
fn an_earlier_hook_keeps_its_input_and_its_veto_and_comes_back() {
    let repo = Checkout::published();
    repo.script(HOOK, "{ echo \"$1\"; cat; } > ../seen; test ! -e ../veto");
    let earlier = repo.read(HOOK);
    let repo = repo.with_installed_hook().with_installed_hook();

    let (old, new) = (repo.git(&["rev-parse", "HEAD"]), repo.add("a.py"));
    repo.write("../veto", "");
    repo.push(&[]).expect_code(1);
    assert_eq!(
        repo.read("../seen"),
        format!("origin\nrefs/heads/main {new} refs/heads/main {old}\n")
    );
    std::fs::remove_file(repo.outside("veto")).unwrap();
    assert_guarded(&repo);

    repo.run(&["hook", "uninstall"])
        .expect_text("put the earlier one back");
    repo.run(&["hook", "uninstall"]).expect_code(0);
    assert_eq!(repo.read(HOOK), earlier);
}

#[test]
fn an_earlier_hook_that_goes_by_its_name_keeps_it() {
    let repo = Checkout::published();
    repo.script(HOOK, "echo \"ran as $(basename \"$0\") for $1.\"");
    let repo = repo.with_installed_hook();
    repo.push(&[])
        .expect_code(0)
        .expect_text("ran as pre-push for origin.");
}

#[test]
fn no_earlier_hook_is_ever_overwritten() {
    let repo = Checkout::published();
    repo.script(HOOK, "echo oldest");
    let repo = repo.with_installed_hook();
    repo.script(HOOK, "echo newer");
    repo.run(&["hook", "install"])
        .expect_code(2)
        .expect_text("delete one of the two");
    assert!(repo.read(HOOK).contains("newer"));
    assert!(
        repo.read(&format!("{HOOK}.before-vetdiff"))
            .contains("oldest")
    );
}

#[test]
fn a_hook_that_already_calls_vetdiff_is_left_alone() {
    let repo = Checkout::published().with_recording_hook();
    let own = repo.read(HOOK);
    repo.run(&["hook", "install"])
        .expect_code(0)
        .expect_text("already run by");
    repo.run(&["hook", "uninstall"])
        .expect_code(0)
        .expect_text("Nothing was changed");
    assert_eq!(repo.read(HOOK), own);
}

#[test]
fn the_hooks_path_is_respected_from_any_folder() {
    let repo = Checkout::published();
    repo.git(&["config", "core.hooksPath", "tools/hooks"]);
    repo.write("src/a.py", "")
        .at("src")
        .run(&["hook", "install"])
        .expect_code(0);
    assert!(repo.root.join("tools/hooks/pre-push").exists() && !repo.root.join(HOOK).exists());
    assert_guarded(&repo);

    let repo = Checkout::published();
    repo.git(&["config", "--global", "core.hooksPath", "~/hooks"]);
    repo.run(&["hook", "install"])
        .expect_text("all your repositories");
    assert_guarded(&repo);
}

#[test]
fn worktrees_share_the_hook() {
    let main = Checkout::published();
    main.git(&["worktree", "add", "-q", "../linked"]);
    let linked = Checkout(main.at("../linked")).with_installed_hook();
    assert_guarded(&linked);
    assert_guarded(&main);
}

#[test]
fn under_husky_the_teams_own_file_is_edited_and_restored() {
    let repo = Checkout::published();
    repo.git(&["config", "core.hooksPath", ".husky/_"]);
    repo.script(".husky/_/pre-push", "sh -e .husky/pre-push \"$@\"");
    let theirs = "cat > ../seen\n";
    repo.write(".husky/pre-push", theirs);
    let repo = repo.with_installed_hook().with_installed_hook();
    assert_eq!(
        repo.read(".husky/pre-push")
            .matches("hook pre-push")
            .count(),
        1
    );

    let head = repo.add("a.py");
    repo.push(&[])
        .expect_code(0)
        .expect_text("Reviewed 3 files");
    assert!(
        repo.read("../seen")
            .starts_with(&format!("refs/heads/main {head} "))
    );
    assert_guarded(&repo);
    repo.run(&["hook", "uninstall"]).expect_code(0);
    assert_eq!(repo.read(".husky/pre-push"), theirs);
}

#[test]
fn doctor_notices_a_hook_that_no_longer_runs() {
    let losses: [fn(&Checkout); 2] = [
        |repo| repo.script(HOOK, "true"),
        |repo| drop(repo.git(&["config", "core.hooksPath", "elsewhere"])),
    ];
    for lose in losses {
        let repo = Checkout::published().with_installed_hook();
        lose(&repo);
        let run = repo.run(&["doctor"]);
        assert_ne!(run.expect_text("pushes are not reviewed").code, 0);
        let repo = repo.with_installed_hook();
        repo.run(&["doctor"]).expect_code(0);
        assert_guarded(&repo);
    }
}

#[test]
fn a_manager_s_hook_that_was_moved_aside_gets_its_place_back() {
    let repo = Checkout::published().with_installed_hook();
    let theirs = "# File generated by pre-commit\nexec \"$0.legacy\" \"$@\"";
    repo.script(&format!("{HOOK}.before-vetdiff"), theirs);
    let repo = repo.with_installed_hook();
    assert!(repo.read(HOOK).contains(theirs));
    assert_guarded(&repo);
}

#[test]
fn lefthook_s_local_settings_keep_their_layout() {
    let entry = |indent: &str| {
        format!("{indent}vetdiff:\n{indent}  runner: sh\n{indent}  use_stdin: true\n")
    };
    for (own, expected) in [
        (
            "colors: false\n",
            format!("colors: false\npre-push:\n  scripts:\n{}", entry("    ")),
        ),
        (
            "pre-push:\n    parallel: true\nrc: a\n",
            format!(
                "pre-push:\n    scripts:\n{}    parallel: true\nrc: a\n",
                entry("      ")
            ),
        ),
        (
            "pre-commit:\n scripts:\npre-push: # Mine\n scripts:\n  a: {}\n",
            format!(
                "pre-commit:\n scripts:\npre-push: # Mine\n scripts:\n{}  a: {{}}\n",
                entry("  ")
            ),
        ),
    ] {
        let repo = Checkout::published();
        repo.write("lefthook-local.yml", own);
        let repo = repo.with_installed_hook().with_installed_hook();
        let edited = repo.read("lefthook-local.yml");
        let lines = edited
            .split_inclusive('\n')
            .filter(|line| !line.starts_with("# vetdiff"));
        assert_eq!(lines.collect::<String>(), expected);
        repo.run(&["hook", "uninstall"]).expect_code(0);
        assert_eq!(repo.read("lefthook-local.yml"), own);
    }
}

#[test]
fn lefthook_settings_that_cannot_be_edited_safely_are_left_alone() {
    for own in [
        "pre-push: { parallel: true }\n",
        "source_dir_local: ../outside\n",
    ] {
        let repo = Checkout::published();
        repo.write("lefthook-local.yml", own);
        repo.run(&["hook", "install"])
            .expect_code(2)
            .expect_text("by hand");
        assert_eq!(repo.read("lefthook-local.yml"), own);
        assert!(!repo.outside("outside").exists());
    }
}

#[test]
fn the_hook_finds_vetdiff_without_the_shells_path() {
    let repo = Checkout::published().with_installed_hook();
    repo.add_secret("leak.py");
    let without_vetdiff = std::env::var_os("PATH").unwrap();
    let run = Run::of(repo.command("git").arg("push").env("PATH", without_vetdiff));
    run.expect_code(1).expect_text("leak.py:1");
}

#[test]
fn the_model_is_saved_only_when_asked_and_never_its_key() {
    let repo = Checkout::published();
    repo.write(SETTINGS, "# Mine\njobs = 2\n\n[hook]\ndeadline = 30\n");
    let install = |more: &[&str]| {
        let mut command = repo.vetdiff(&[&["hook", "install"], more].concat());
        let url = "http://me:hunter2@127.0.0.1:9/v1?api-version=1&key=hunter2";
        command.envs([
            ("MODEL", "coder"),
            ("OPENAI_BASE_URL", url),
            ("OPENAI_API_KEY", "hunter2"),
        ]);
        let output = Run::of(&mut command).expect_code(0).all_output();
        assert!(
            output.contains("the model coder at http://127.0.0.1:9/v1")
                && !output.contains("hunter2")
        );
        output
    };
    assert!(install(&[]).contains("vetdiff hook install --save"));
    assert!(!repo.read(SETTINGS).contains("coder"));

    install(&["--save"]);
    let expected = "# Mine\njobs = 2\nmodel = \"coder\"\n\
        base_url = \"http://127.0.0.1:9/v1?api-version=1\"\n\n[hook]\ndeadline = 30\n";
    assert_eq!(repo.read(SETTINGS), expected);
    assert!(!install(&[]).contains("--save"));
    repo.run(&["hook", "install"])
        .expect_text("the model coder");
}

#[test]
fn saving_the_model_keeps_the_files_encoding_line_ends_and_comments() {
    let repo = Checkout::published();
    repo.write(SETTINGS, b"# Caf\xe9\r\nmodel = 'old' # Cheap\r\n");
    repo.run(&[
        "hook",
        "install",
        "--model",
        "new",
        "--base-url",
        "http://127.0.0.1:9/v1",
    ])
    .expect_code(0);
    assert_eq!(
        std::fs::read(repo.root.join(SETTINGS)).unwrap(),
        b"# Caf\xe9\r\nmodel = \"new\" # Cheap\r\nbase_url = \"http://127.0.0.1:9/v1\"\r\n"
    );
}

#[test]
fn lefthooks_json_settings_keep_their_comments() {
    let own = "{\n  // Mine\n  \"colors\": false\n}\n";
    let repo = Checkout::published();
    repo.write("lefthook-local.jsonc", own);
    let repo = repo.with_installed_hook().with_installed_hook();
    let edited = repo.read("lefthook-local.jsonc");
    assert!(edited.contains("// Mine") && edited.matches("use_stdin").count() == 1);
    repo.run(&["hook", "uninstall"]).expect_code(0);
    assert_eq!(repo.read("lefthook-local.jsonc"), own);

    let repo = Checkout::published();
    repo.write("lefthook.json", "{}");
    let repo = repo.with_installed_hook();
    assert!(repo.read("lefthook-local.json").contains("use_stdin"));
    repo.run(&["hook", "uninstall"]).expect_code(0);
    assert!(!repo.root.join("lefthook-local.json").exists());
}
