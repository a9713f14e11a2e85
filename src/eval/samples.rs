//! Holds the analysis's findings in annotated samples against their marks, to test a spec.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::analysis::{self, Analysed, Options};
use crate::change::{Change, Filter, Sides};
use crate::review::Kind;
use crate::secrets;
use crate::words::shortened;

const MARK: &str = "finding: ";

pub struct SampleOutcome {
    pub marks: usize,
    /// Each missed or unexpected finding, and each sample that could not be read.
    pub faults: Vec<String>,
    pub warnings: Vec<String>,
}

/// `specs` holds the name and text of each spec.
pub fn check_samples(samples: &Path, specs: Vec<(String, String)>) -> Result<SampleOutcome> {
    let custom_rules = analysis::custom_rules(&specs)?
        .into_iter()
        .map(|(_, rule)| rule);
    let options = Options {
        custom_rules: custom_rules.collect(),
        extra_specs: specs,
        preexisting: true,
        // This is what has the analysis say which files it took for tests.
        for_model: true,
        ..Options::default()
    };
    let mut filter = Filter::default();
    let folder = match samples.file_name().filter(|_| samples.is_file()) {
        Some(name) => {
            filter.paths.push(name.to_string_lossy().into_owned());
            samples.with_file_name(".")
        }
        None => samples.to_owned(),
    };
    let sides = Sides::of_folder(&folder)?;
    let change = Change::between(&sides.base, &sides.head, &filter)?;

    let (mut marked, mut faults) = (BTreeSet::new(), Vec::new());
    for file in &change.files {
        let text = file.head.as_ref().map_or("", |text| text.as_str());
        if analysis::reads(file) {
            for (number, line) in (1..).zip(text.lines()) {
                marked.extend(marks(line).map(|rule| (file.path.as_str(), number, rule)));
            }
        } else if let Kind::Code(language) = Kind::of_change(file)
            && text.contains(MARK)
        {
            faults.push(format!(
                "not read: {}: no spec applies to {language}",
                file.path
            ));
        }
    }
    ensure!(
        !marked.is_empty() || !faults.is_empty(),
        "no code in {} is marked; put a comment `{MARK}RULE` on each line that must be reported",
        samples.display()
    );

    let outcome = analysis::analyse(&change, &options);
    let found = outcome
        .findings
        .iter()
        .map(|it| (it.path.as_str(), it.line, it.rule.as_str()));
    let found: BTreeSet<_> = found.collect();
    let describe = |place @ &(path, line, rule): &(&str, u32, &str)| {
        let how = if found.contains(place) {
            "unexpected"
        } else {
            "missed"
        };
        let text = change.head.read(path).unwrap_or_default();
        let masked = secrets::mask(path, text.as_str());
        let code = masked
            .lines()
            .nth(line as usize - 1)
            .unwrap_or_default()
            .trim();
        format!(
            "{how}: {rule} at {path}:{line}\n    {}",
            shortened(code, 200)
        )
    };
    faults.extend(found.symmetric_difference(&marked).map(describe));
    let has_miss = |path: &&String| marked.difference(&found).any(|(other, ..)| other == path);
    let taken_for_tests = outcome.tests.iter().filter(has_miss).map(|path| {
        format!("{path} is taken for a test, whose flaws are not reported; rename it, or import no test framework")
    });
    let warnings = outcome
        .warnings
        .iter()
        .cloned()
        .chain(taken_for_tests)
        .collect();
    for (path, analysed) in &outcome.coverage {
        if let Analysed::Unparsed { reason, .. } | Analysed::OverLimit(reason) = analysed {
            faults.push(format!("not read: {path}: {reason}"));
        }
    }
    Ok(SampleOutcome {
        marks: marked.len(),
        faults,
        warnings,
    })
}

/// `# finding: sql-injection, xss`
fn marks(line: &str) -> impl Iterator<Item = &str> {
    let rules = line
        .split_once(MARK)
        .into_iter()
        .flat_map(|(_, rules)| rules.split(','));
    rules.filter_map(|rule| rule.split_whitespace().next())
}
