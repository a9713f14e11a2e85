//! Policies that allow everything, or that trust everyone.

use super::value::Value;
use super::{Resource, flaw};
use crate::analysis::files::Candidate;
use crate::report::Severity;
use crate::words::{holds_any, is_among, is_listed};

/// Every action of one of these reaches data, code or further rights.
const STRONG_SERVICES: &str =
    "s3 ec2 rds lambda kms secretsmanager ssm dynamodb sts cloudformation eks ecs";
const GOOGLE_EVERYONE: &str = "allUsers allAuthenticatedUsers";

pub fn flaws(resource: &Resource) -> Vec<Candidate> {
    // These only limit what other policies may allow.
    if holds_any(&resource.kind, "organizationspolicy vpcendpoint")
        || resource.name.to_lowercase().contains("boundary")
    {
        return Vec::new();
    }
    let mut flaws = Vec::new();
    for (name, map) in resource.body.maps() {
        if name == "statement"
            && map
                .all("effect")
                .iter()
                .all(|effect| effect.text().eq_ignore_ascii_case("allow"))
        {
            flaws.extend(
                open_trust(map)
                    .or_else(|| open_federation(map))
                    .or_else(|| wildcard(map)),
            );
        }
        if resource.kind.contains("google") {
            flaws.extend(public_member(map));
        }
    }
    flaws
}

fn actions(statement: &Value) -> Vec<&Value> {
    statement.all("action actions")
}

fn principals(statement: &Value) -> Vec<&Value> {
    let given = statement.all("principal principals").into_iter();
    let named = given.flat_map(|principal| match principal.entries() {
        [] => vec![principal],
        _ => principal.all("aws identifiers federated"),
    });
    named.collect()
}

fn open_trust(statement: &Value) -> Option<Candidate> {
    let is_anyone = |principal: &&Value| matches!(principal.text(), "*" | "arn:aws:iam::*:root");
    let anyone = principals(statement).into_iter().find(is_anyone)?;
    if !statement.all("condition").is_empty() {
        return None;
    }
    let actions = actions(statement);
    let (rule, message) = match actions
        .iter()
        .any(|action| is_among(action.text(), "sts:*"))
    {
        true => (
            "wildcard-rights",
            "Any AWS account in the world can assume this role.",
        ),
        false => (
            "public-resource",
            "This statement lets anyone in the world use the resource, on no condition.",
        ),
    };
    let mut names: Vec<&str> = actions.iter().map(|action| action.text()).collect();
    names.sort_unstable();
    let others = Vec::from_iter(
        actions
            .first()
            .map(|action| (*action, "the action is allowed here")),
    );
    Some(flaw(
        rule,
        Severity::High,
        anyone,
        &others,
        format!("anyone {}", names.join(" ")),
        message,
    ))
}

/// GitHub signs a token for every repository's workflows, so the role must say whose it takes.
fn open_federation(statement: &Value) -> Option<Candidate> {
    let is_github = |text: &str| text.contains("token.actions.githubusercontent.com");
    let action = statement.find("action actions", "sts:AssumeRoleWithWebIdentity")?;
    let conditions = statement.all("condition");
    let mut tests: Vec<(&str, Vec<&Value>)> = Vec::new();
    for (_, map) in conditions.iter().flat_map(|condition| condition.maps()) {
        tests.extend(
            map.all("variable")
                .first()
                .map(|name| (name.text(), map.all("values"))),
        );
        tests.extend(
            map.entries()
                .iter()
                .map(|(name, value)| (name.as_str(), value.each())),
        );
    }
    let principals = principals(statement);
    let is_for_github = principals.iter().any(|p| is_github(p.text()))
        || tests.iter().any(|(name, _)| is_github(name));
    let is_open = |value: &&Value| value.text() == "*" || value.text().starts_with("repo:*");
    let limits = |(name, values): &(&str, Vec<&Value>)| {
        (name.is_empty() || holds_any(name, ":sub :repository :job_workflow_ref"))
            && !values.iter().any(is_open)
    };
    let is_unknown = conditions
        .iter()
        .any(|condition| condition.entries().is_empty());
    if !is_for_github || is_unknown || tests.iter().any(limits) {
        return None;
    }
    let open = tests
        .iter()
        .flat_map(|(_, values)| values.iter().copied())
        .find(is_open);
    let message = "A workflow of any repository on GitHub can assume this role, since no condition limits the token's `sub`.";
    Some(flaw(
        "wildcard-rights",
        Severity::High,
        open.unwrap_or(action),
        &[],
        "any repository",
        message,
    ))
}

fn wildcard(statement: &Value) -> Option<Candidate> {
    // In a resource's own policy, which has principals, `*` means that resource.
    let everything = statement
        .find("resource resources", "*")
        .filter(|_| principals(statement).is_empty())?;
    let actions = actions(statement);
    let find = |is_it: &dyn Fn(&str) -> bool| {
        actions
            .iter()
            .find(|action| is_it(&action.text().to_ascii_lowercase()))
    };
    let is_whole_service = |action: &str| {
        action
            .strip_suffix(":*")
            .is_some_and(|s| is_listed(STRONG_SERVICES, s))
    };
    let is_conditional = !statement.all("condition").is_empty();
    let others = [(everything, "every resource is named here")];
    let wildcard = |severity, value: &Value, key: &str, message: &str| {
        Some(flaw(
            "wildcard-rights",
            severity,
            value,
            &others,
            key,
            message,
        ))
    };
    let allows = |severity, action: &Value, effect: &str| {
        let name = action.text();
        let message = format!("This statement allows `{name}` on every resource, {effect}.");
        wildcard(severity, action, name, &message)
    };
    let mut exceptions = statement.all("notaction notactions").into_iter();
    if !is_conditional && let Some(exception) = exceptions.find(|value| !value.text().is_empty()) {
        let message =
            "This statement allows every action but those that it lists, on every resource.";
        wildcard(Severity::Medium, exception, "all but", message)
    } else if let Some(action) = find(&|action| is_listed("* *:* iam:*", action)) {
        let severity = if is_conditional {
            Severity::Medium
        } else {
            Severity::High
        };
        let effect = "which amounts to full control of the account";
        allows(severity, action, effect)
    } else if is_conditional {
        None
    } else if let Some(action) = find(&|action| is_listed("iam:passrole sts:assumerole", action)) {
        allows(
            Severity::Medium,
            action,
            "so it can take on a stronger role",
        )
    } else {
        let effect = "including others' data and its deletion";
        allows(Severity::Medium, find(&is_whole_service)?, effect)
    }
}

fn public_member(binding: &Value) -> Option<Candidate> {
    let member = binding.find(
        "member members entity specialgroup iammember",
        GOOGLE_EVERYONE,
    )?;
    let role = binding.all("role").first().map_or("", |role| role.text());
    // That is how a public web service is declared.
    let severity = if role.ends_with("invoker") {
        Severity::Low
    } else {
        Severity::High
    };
    let message = format!(
        "`{}` is anyone on the internet, who gets this role on the resource.",
        member.text()
    );
    Some(flaw(
        "public-resource",
        severity,
        member,
        &[],
        role,
        message,
    ))
}
