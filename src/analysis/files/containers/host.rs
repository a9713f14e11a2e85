//! What a container gains over its host, in the terms that Kubernetes and Compose share.

use crate::analysis::files::Candidate;
use crate::report::Severity;
use crate::words::{holds_any, is_among, is_listed, quoted};

/// Each is enough to leave the container.
const ESCAPING_CAPABILITIES: &str = "ALL SYS_ADMIN SYS_MODULE SYS_RAWIO DAC_READ_SEARCH";
const STRONG_CAPABILITIES: &str = "SYS_PTRACE NET_ADMIN SYS_BOOT BPF MAC_ADMIN MAC_OVERRIDE";
const RUNTIME_SOCKETS: &str = "docker.sock containerd.sock crio.sock podman.sock cri-dockerd.sock \
    dockershim.sock docker_engine";
/// Whoever can write one of these, or reach the sockets in it, owns the host.
const SYSTEM_FOLDERS: &str = "/bin /boot /dev /etc /home /lib /proc /sbin /sys /usr /usr/bin /var \
    /var/lib /etc/cron.d /etc/systemd /etc/ssh";
/// Reading these is enough.
const SECRET_FOLDERS: &str = "/root /run /var/run /var/lib/docker /var/lib/kubelet /var/lib/etcd \
    /etc/kubernetes /etc/shadow /root/.ssh /run/containerd";
const HARMLESS_PATHS: &str = "/etc/localtime /etc/timezone /etc/machine-id /usr/share/zoneinfo* \
    /etc/ssl/certs* /etc/os-release /dev/null /dev/urandom /dev/shm /dev/net/tun";

pub fn flaw(severity: Severity, line: u32, key: &str, message: impl Into<String>) -> Candidate {
    Candidate::new("container-privilege", severity, line, key, message)
}

pub fn privileged(line: u32) -> Candidate {
    let message = "A privileged container has every capability and the host's devices, so whoever \
                   controls it controls the host.";
    flaw(Severity::High, line, "privileged", message)
}

/// `kind` is `pid`, `network`, `ipc` or `userns`.
pub fn namespace(kind: &str, line: u32) -> Candidate {
    let (severity, effect) = match kind {
        "pid" => (
            Severity::High,
            "sees the host's processes, with their environment and secrets",
        ),
        "network" => (
            Severity::Medium,
            "shares the host's network, so it reaches what listens only on the host's loopback",
        ),
        "ipc" => (Severity::Medium, "shares memory with the host's processes"),
        _ => (
            Severity::Medium,
            "has the host's own users, so its root is the host's",
        ),
    };
    flaw(severity, line, kind, format!("The container {effect}."))
}

pub fn capability(name: &str, line: u32) -> Option<Candidate> {
    let name = name.to_ascii_uppercase();
    let name = name.trim_start_matches("CAP_");
    let (severity, effect) = match name {
        _ if is_listed(ESCAPING_CAPABILITIES, name) => {
            (Severity::High, "which is enough to leave it")
        }
        _ if is_listed(STRONG_CAPABILITIES, name) => (
            Severity::Medium,
            "which gives it power over other processes or over the network",
        ),
        _ => return None,
    };
    let message = format!("The container gains the capability `{name}`, {effect}.");
    Some(flaw(severity, line, name, message))
}

pub fn unconfined(line: u32) -> Candidate {
    let message =
        "The container runs unconfined, so it can make system calls that are otherwise refused.";
    flaw(Severity::Medium, line, "unconfined", message)
}

/// A path of the host that is known to hand it over.
pub fn sensitive_mount(path: &str, is_read_only: bool, line: u32) -> Option<Candidate> {
    let folder = path.trim_end_matches(['/', '.']);
    let (severity, effect) = if holds_any(path, RUNTIME_SOCKETS) {
        let effect = "With the container runtime's socket, read-only or not, it can start a \
                      privileged container and take the host.";
        (Severity::High, effect)
    } else if !path.starts_with('/') {
        return None;
    } else if folder.is_empty() || is_listed(SECRET_FOLDERS, folder) {
        (
            Severity::High,
            "That holds the host's credentials or its runtime's socket.",
        )
    } else if !is_listed(SYSTEM_FOLDERS, folder) {
        return None;
    } else if is_read_only {
        (Severity::Medium, "It can read the host's own files there.")
    } else {
        (Severity::High, "By writing there it can take the host.")
    };
    let message = format!("The container mounts the host's {}. {effect}", quoted(path));
    Some(flaw(severity, line, path, message))
}

/// In a cluster any folder of a node is shared with other teams' pods.
pub fn node_mount(path: &str, is_read_only: bool, line: u32) -> Option<Candidate> {
    sensitive_mount(path, is_read_only, line).or_else(|| {
        let severity = if is_read_only {
            Severity::Low
        } else {
            Severity::Medium
        };
        let message = format!(
            "The pod mounts the node's {}, which lies outside its isolation.",
            quoted(path)
        );
        (path.starts_with('/') && !is_among(path, HARMLESS_PATHS))
            .then(|| flaw(severity, line, path, message))
    })
}
