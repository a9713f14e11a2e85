//! Flaws that only some requests reach are questions.

use super::fixtures::assert_as_marked;
use super::review_change;

fn assert_marked(files: &[(&str, &str)]) {
    let owned = files
        .iter()
        .map(|&(path, text)| (path.to_owned(), text.to_owned()));
    assert_as_marked(&owned.collect::<Vec<_>>());
}

fn folders(check: &str, mark: &str) -> String {
    format!(
        "@RestController\n{check}\nclass Folders(val jdbc: org.springframework.jdbc.core.JdbcTemplate) {{\n  \
         @GetMapping(\"/folders\")\n  fun list(@RequestParam name: String) {{\n    \
         java.io.File(name).readText() // {mark}: path-traversal\n    \
         jdbc.execute(\"DELETE FROM folders WHERE name = '$name'\") // finding: sql-injection\n  }}\n}}\n"
    )
}

const FOR_ADMINISTRATORS: &str = "@PreAuthorize(\"hasRole('ADMIN')\")";

#[test]
fn a_path_that_only_an_administrator_chooses_is_a_question_and_their_sql_is_still_a_flaw() {
    assert_marked(&[("Folders.kt", &folders(FOR_ADMINISTRATORS, "question"))]);
}

#[test]
fn a_check_that_admits_others_too_leaves_the_flaw_certain() {
    for check in [
        "@PreAuthorize(\"hasRole('USER')\")",
        "@PreAuthorize(\"hasRole('ADMIN') or hasRole('USER')\")",
        "@PreAuthorize(\"hasAnyRole('ADMIN', 'USER')\")",
    ] {
        let head = folders(check, "");
        let run = review_change(&[("README.md", "A site.\n")], &[("Folders.kt", &head)]).json();
        let findings = run["findings"].as_array().unwrap();
        let path = findings
            .iter()
            .find(|finding| finding["rule"] == "path-traversal");
        assert_eq!(path.unwrap()["confidence"], "high", "{check}");
    }
}

#[test]
fn opening_such_a_handler_to_everyone_reports_its_flaw() {
    let (base, head) = (folders(FOR_ADMINISTRATORS, ""), folders("", ""));
    let run = review_change(&[("Folders.kt", &base)], &[("Folders.kt", &head)]);
    assert!(
        run.expect_code(1)
            .findings()
            .iter()
            .any(|finding| finding.ends_with("path-traversal"))
    );
}

#[test]
fn a_parameter_that_every_route_constrains_is_a_question() {
    let routes = r#"Rails.application.routes.draw do
  constraints RecordKindConstraint do
    get "files/:record_kind", to: "files#index"
  end
  get "files/:kind/count", to: "files#count", kind: /posts|notes/
  get "files/:kind/any", to: "files#any", kind: /.+/
  get "files/:kind/both", to: "files#both", constraints: { kind: /posts/ }
  get "both", to: "files#both"
end
"#;
    let controller = "class FilesController < ApplicationController
  before_action :find_class, only: :index
  def index; end
  def count
    params[:kind].constantize # question: code-injection
    params[:other].constantize # finding: code-injection
  end
  def any = params[:kind].constantize # finding: code-injection
  def both = params[:kind].constantize # finding: code-injection
  private
  def find_class
    @class = params[:record_kind].classify.constantize # question: code-injection
  end
end
";
    assert_marked(&[
        ("config/routes.rb", routes),
        ("app/controllers/files_controller.rb", controller),
    ]);
}
