//! Firewall rules that open an administrative or a database port to the whole internet.

use std::ops::RangeInclusive;

use super::value::Value;
use super::{Resource, flaw};
use crate::analysis::files::Candidate;
use crate::report::Severity;
use crate::words::holds_any;

/// With the name by which published modules' rules, such as `ssh-tcp`, know each.
const PORTS: [(u32, &str); 25] = [
    (22, "SSH"),
    (23, "Telnet"),
    (445, "SMB"),
    (1433, "MSSQL"),
    (1521, "Oracle"),
    (2049, "NFS"),
    (2375, "Docker"),
    (2376, "Docker"),
    (2379, "etcd"),
    (3306, "MySQL"),
    (3389, "RDP"),
    (5432, "PostgreSQL"),
    (5439, "Redshift"),
    (5900, "VNC"),
    (5984, "CouchDB"),
    (5985, "WinRM"),
    (5986, "WinRM"),
    (6379, "Redis"),
    (9042, "Cassandra"),
    (9092, "Kafka"),
    (9200, "Elasticsearch"),
    (9300, "Elasticsearch"),
    (10250, "kubelet"),
    (11211, "Memcached"),
    (27017, "MongoDB"),
];
const ALL_PORTS: RangeInclusive<u32> = 0..=65535;

const SOURCES: &str = "cidrblocks ipv6cidrblocks cidripv4 cidripv6 cidrip sourceranges \
    sourceaddressprefix sourceaddressprefixes srcipranges ingresscidrblocks ingressipv6cidrblocks";
const PROTOCOLS: &str = "protocol ipprotocol";

fn is_everyone(value: &Value) -> bool {
    let mut ranges = value.text().split(',').map(str::trim);
    ranges.any(|range| {
        matches!(
            range.to_ascii_lowercase().as_str(),
            "*" | "0.0.0.0" | "internet" | "any"
        ) || range.ends_with("/0")
    })
}

pub fn flaws(resource: &Resource) -> Vec<Candidate> {
    // A network ACL is commonly open, with security groups behind it.
    if !holds_any(&resource.kind, "securitygroup securityrule firewall")
        || resource.kind.contains("egress")
    {
        return Vec::new();
    }
    let mut flaws = Vec::new();
    for (name, rule) in resource.body.maps() {
        let is_inbound = !name.contains("egress")
            && rule.find("type direction", "egress outbound").is_none()
            && rule.find("access action", "deny").is_none()
            && rule.find("disabled", "true").is_none();
        let Some(source) = rule
            .all(SOURCES)
            .into_iter()
            .find(|source| is_inbound && is_everyone(source))
        else {
            continue;
        };
        let openings = std::iter::once(rule)
            .chain(rule.all("allow"))
            .flat_map(ranges);
        for (range, by) in openings {
            let what = match PORTS.iter().find(|(port, _)| range.contains(port)) {
                Some(_) if *range.start() <= 1 && range.end() >= ALL_PORTS.end() => {
                    "every port".to_owned()
                }
                Some((port, service)) => format!("port {port} ({service})"),
                None => continue,
            };
            let message = format!("This rule opens {what} to the whole internet.");
            flaws.push(flaw(
                "open-port",
                Severity::High,
                source,
                &[(by, "the port is chosen here")],
                what,
                message,
            ));
        }
    }
    flaws
}

/// The ports that a rule opens, each range with the value that says so.
fn ranges(rule: &Value) -> Vec<(RangeInclusive<u32>, &Value)> {
    if rule.find(PROTOCOLS, "icmp icmpv6 1 58 esp ah").is_some() {
        return Vec::new();
    }
    let mut ranges = Vec::new();
    let listed = rule.all("ports destinationportrange destinationportranges");
    for value in &listed {
        let (first, last) = value
            .text()
            .split_once('-')
            .unwrap_or((value.text(), value.text()));
        let range = first
            .trim()
            .parse()
            .ok()
            .zip(last.trim().parse().ok())
            .map(|(first, last)| first..=last);
        ranges.extend(
            range
                .or((first == "*").then_some(ALL_PORTS))
                .map(|range| (range, *value)),
        );
    }
    for value in rule.all("rule ingressrules") {
        let service = value.text().split('-').next().unwrap_or_default();
        let known = PORTS
            .iter()
            .find(|(_, name)| name.eq_ignore_ascii_case(service));
        let range = known
            .map(|(port, _)| *port..=*port)
            .or((service == "all" && !value.text().contains("icmp")).then_some(ALL_PORTS));
        ranges.extend(range.map(|range| (range, value)));
    }
    let firsts = rule.all("fromport");
    // AWS ignores the ports under `-1`. Google's rule with no ports opens them all.
    let any = rule.find(PROTOCOLS, "-1 all");
    let unlimited = rule
        .find("protocol", "tcp")
        .filter(|_| listed.is_empty() && firsts.is_empty() && rule.entries().len() == 1);
    ranges.extend(
        any.filter(|_| listed.is_empty())
            .or(unlimited)
            .map(|protocol| (ALL_PORTS, protocol)),
    );
    for (first, last) in firsts
        .into_iter()
        .zip(rule.all("toport"))
        .filter(|_| any.is_none())
    {
        let range = first.text().parse().ok().zip(last.text().parse().ok());
        ranges.extend(range.map(|(from, to)| (from..=to, first)));
    }
    ranges
}
