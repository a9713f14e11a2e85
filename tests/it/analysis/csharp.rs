//! Changes to C# and Razor. `fixtures/analysis/csharp` has each rule and each piece of syntax.

use super::fixtures::{assert_as_marked, fixtures};
use super::{NONE, review_change, review_files};

fn controller(members: &str) -> String {
    format!("public class ToolsController : Controller\n{{\n{members}\n}}\n")
}

#[test]
fn weakening_an_extension_method_is_reported_although_its_callers_never_name_its_class() {
    let text = |body| {
        format!(
            "static class Text {{\n  internal static string Plain(this string a) => {body};\n}}\n"
        )
    };
    let user = controller("public void Run(string a) => Process.Start(\"kill\", a.Plain());");
    let base = [
        ("Web/ToolsController.cs", &*user),
        ("Core/Text.cs", &*text("Regex.Replace(a, \"[^0-9]\", \"\")")),
    ];
    let found = review_change(&base, &[("Core/Text.cs", &text("a.Trim()"))]).findings();
    assert_eq!(found, ["Core/Text.cs:2 command-injection"]);
}

#[test]
fn a_using_chooses_among_classes_of_one_name() {
    let runner = |namespace, body| {
        format!(
            "namespace {namespace};\nclass Runner {{ internal void Run(string a) {{ {body} }} }}\n"
        )
    };
    let review = |namespace| {
        let user = controller("public void Run(string a) => new Runner().Run(a);");
        review_files(&[
            ("ToolsController.cs", &format!("using {namespace};\n{user}")),
            ("a/Anything.cs", &runner("Quiet", "")),
            ("b/Anything.cs", &runner("Loud", "Process.Start(a);")),
        ])
    };
    assert_eq!(review("Quiet").findings(), NONE);
    assert_eq!(
        review("Loud").findings(),
        ["b/Anything.cs:2 command-injection"]
    );
}

#[test]
fn a_view_that_starts_to_print_its_model_unescaped_is_reported_alone() {
    let action = controller("public IActionResult Hello(string a) => View(new { Name = a });");
    let page = "class FindModel : PageModel { public string Name { get; set; } public void OnGet(string a) { Name = a; } }";
    for (code, view) in [
        (
            ("Controllers/ToolsController.cs", &*action),
            "Views/Tools/Hello.cshtml",
        ),
        (("Pages/Find.cshtml.cs", page), "Pages/Find.cshtml"),
    ] {
        let base = [code, (view, "<p>@Model.Name</p>\n")];
        let run = review_change(&base, &[(view, "<p>@Html.Raw(Model.Name)</p>\n")]);
        assert_eq!(run.findings(), [format!("{view}:1 xss")]);
    }
}

#[test]
fn each_version_of_a_header_under_a_condition_is_read() {
    let code = controller(
        "#if OLD\npublic void Run(int a) {\n#else\npublic void Run(string a) {\n#endif\nProcess.Start(\"kill\", $\"{a}\"); }",
    );
    let run = review_files(&[("ToolsController.cs", &code)]);
    assert_eq!(run.findings(), ["ToolsController.cs:8 command-injection"]);
    assert_eq!(run.json()["status"], "complete");
}

#[test]
fn code_that_was_not_read_leaves_the_review_incomplete() {
    let branches: String = (0..20)
        .map(|n| format!("#elif V{n}\nRun({n});\n"))
        .collect();
    let deep = format!("var a = {}1{};", "(".repeat(5_000), ")".repeat(5_000));
    for (path, code) in [
        ("Program.cs", format!("#if A\n{branches}#endif\n")),
        ("Program.cs", "#if A\nRun();\n#else\nRun(;\n#endif\n".into()),
        ("Program.cs", deep),
        ("Page.cshtml", "@if (a) {\n<p>@Html.Raw(b)\n".into()),
        ("Page.cshtml", "@if (a) { <p>".repeat(1_000)),
    ] {
        review_files(&[(path, &code)]).expect_code(3);
    }
}

#[test]
fn files_as_visual_studio_saves_them_give_the_same_findings() {
    let mut files = fixtures("csharp");
    for (_, text) in &mut files {
        *text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    }
    assert_as_marked(&files);
}

#[test]
fn an_alias_for_a_native_integer_is_read_in_every_branch() {
    let aliases = "using System;\n#if WIDE\nusing nint = System.Int64;\n#else\nusing nint = System.IntPtr;\n#endif\n";
    let members = "public void Run(string a, DateTime day) => Process.Start($\"{day::yyyy} {a}\");";
    let code = format!("{aliases}namespace Shop;\n{}", controller(members));
    let review = review_files(&[("ToolsController.cs", &code)]);
    assert_eq!(
        review.findings(),
        ["ToolsController.cs:10 command-injection"]
    );
    assert_eq!(review.json()["status"], "complete");
}
