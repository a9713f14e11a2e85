//! Changes to Kotlin. `fixtures/analysis/kotlin` has each rule and each piece of syntax.

use super::{review_change, review_files};

/// A controller whose one handler has `body` from line 5.
fn controller(body: &str) -> String {
    format!(
        "package shop\nclass Tools {{\n  @GetMapping(\"/\")\n  fun run(a: String, call: Call) {{\n{body}\n  }}\n}}\n"
    )
}

#[test]
fn weakening_a_helper_is_reported_when_its_caller_is_in_the_other_language() {
    let java = |result| {
        format!(
            "package shop;\nclass Text {{\n  static String plain(String a) {{ return {result}; }}\n}}\n"
        )
    };
    let kotlin = |result| {
        format!(
            "package shop\nobject Text {{\n  @JvmStatic internal fun plain(a: String) = {result}\n}}\n"
        )
    };
    let call = "Runtime.getRuntime().exec(\"kill \" + Text.plain(a));";
    let in_java = format!(
        "package shop;\nimport org.springframework.web.bind.annotation.*;\n\
         class Tools {{ @GetMapping(\"/\") void run(String a) {{ {call} }} }}\n"
    );
    let (java_tools, kotlin_tools) = (
        "src/main/java/shop/Tools.java",
        "src/main/kotlin/shop/Tools.kt",
    );
    for (caller, path, before, after) in [
        (
            (kotlin_tools, controller(call)),
            "src/main/java/shop/Text.java",
            java("a.replaceAll(\"[^0-9]\", \"\")"),
            java("a.trim()"),
        ),
        (
            (java_tools, in_java),
            "src/main/kotlin/shop/Helpers.kt",
            kotlin("a.replace(Regex(\"[^0-9]\"), \"\")"),
            kotlin("a.trim()"),
        ),
    ] {
        let run = review_change(&[(caller.0, &caller.1), (path, &before)], &[(path, &after)]);
        assert_eq!(run.findings(), [format!("{path}:3 command-injection")]);
    }
}

#[test]
fn code_that_the_grammar_misreads_keeps_its_flows() {
    let run = "Runtime.getRuntime().exec";
    for code in [
        controller(&format!("{run}(\"ping \" + a.trim<Text>())")),
        controller(&format!(
            "val b = a.trim()\n    (1..2).forEach {{ }}; {run}(b)"
        )),
        controller(&format!(
            "val b = call.tags ?: emptyList<String>()\n{run}(a)"
        )),
        controller(&format!(
            "if (call.isOpen) {{\n  call.close()\n  }}\n  (a as? String)?.let {{ b -> {run}(b) }}"
        )),
        controller(&format!(
            "val b = call.tags ?: return\n  (b as? Tags)?.last = {run}(a)"
        )),
        controller(&format!(
            "  @Suppress(\"UNCHECKED_CAST\")\n  (call as Runner<Any>).use({run}(a))"
        )),
        controller(&format!("val b = 1\nget {{ {run}(a) }}")),
        controller(&format!("if (call.isOpen) set({run}(a), 1)")),
        controller(&format!(
            "object : Thread() {{\n override fun run() {{ {run}(a) }}\n}}.start()"
        )),
        format!(
            "@Suppress(\"a\") @Controller\nclass Tools {{ @GetMapping(\"/\")\n fun run(a: String) {{ {run}(a) }}\n}}"
        ),
        format!("class Tools {{ @GetMapping(\"/\") fun run(a: String) = {run}(a) }}\n"),
        format!("context(log: Log)\n@GetMapping(\"/\") fun run(a: String) = {run}(a)\n"),
        format!(
            "class Tools\n// Spring makes it.\nprivate constructor() {{\n@GetMapping(\"/\") fun run(a: String) = {run}(a)\n}}\n"
        ),
    ] {
        let review = review_files(&[("Tools.kt", &code)]);
        assert_eq!(review.findings().len(), 1, "{code}");
        assert_eq!(review.json()["status"], "complete", "{code}");
    }
}

#[test]
fn code_that_was_not_read_leaves_the_review_incomplete() {
    let deep = format!(
        "val a = {}1{}\n",
        "run { ".repeat(2_000),
        " }".repeat(2_000)
    );
    for code in [controller("exec(a"), deep] {
        review_files(&[("Tools.kt", &code)]).expect_code(3);
    }
}
