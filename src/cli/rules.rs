//! `vetdiff rules`

use anyhow::{Result, bail};

use crate::output::{self, rules};
use crate::report::{Rule, Verdict};

#[derive(clap::Args)]
pub struct Args {
    /// The rule to explain, by name or by CWE number
    rule: Option<String>,
    /// Print every rule's explanation as one Markdown page
    #[arg(long, conflicts_with = "rule")]
    markdown: bool,
}

pub fn run(args: Args) -> Result<Verdict> {
    let text = match args.rule {
        Some(name) => rules::explanation(find(&name)?),
        None if args.markdown => rules::page(),
        None => rules::list(),
    };
    output::print(&text)?;
    Ok(Verdict::Pass)
}

fn find(given: &str) -> Result<&'static Rule> {
    let name = given.trim().to_lowercase().replace(['_', ' '], "-");
    // SARIF names a rule `xss.medium` where a finding departs from the default severity.
    let name = name.split('.').next().unwrap_or_default();
    let by_number =
        || Rule::named(&Rule::for_cwe(name.trim_start_matches("cwe-").parse().ok()?).id);
    if let Some(rule) = Rule::named(name).or_else(by_number) {
        return Ok(rule);
    }
    let start: String = name.chars().take(3).collect();
    let ids = Rule::all().iter().map(|rule| rule.id.as_str());
    let alike: Vec<&str> = ids
        .filter(|id| id.contains(name) || id.starts_with(&start))
        .collect();
    match alike.len() {
        1..=4 => bail!(
            "there is no rule `{given}`; did you mean {}?",
            alike.join(" or ")
        ),
        _ => bail!("there is no rule `{given}`; `vetdiff rules` lists them"),
    }
}
