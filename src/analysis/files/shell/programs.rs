//! What well-known programs do with their arguments.

use super::parse::{Command, Word};
use crate::analysis::files::address;
use crate::words::{holds_any, is_among, is_listed};

const SHELLS: &str = "sh bash zsh dash ash ksh fish $SHELL";
const INTERPRETERS: &str = "python* node nodejs perl ruby php pwsh powershell";
const DOWNLOADERS: &str = "curl wget iwr irm invoke-webrequest invoke-restmethod";
/// Their output holds their input.
const FILTERS: &str = "echo printf cat tee sed awk cut tr head tail sort uniq grep jq yq xargs rev \
    basename dirname gunzip zcat gzip envsubst tac";
const VERIFIERS: &str = "sha256sum sha512sum sha384sum sha1sum shasum b2sum gpg gpg2 gpgv cosign \
    minisign signify slsa-verifier";

/// The program that a command is given to run.
#[derive(Default)]
pub struct Code<'a> {
    /// Text that it runs.
    pub texts: &'a [Word],
    /// The file that it runs.
    pub file: Option<&'a Word>,
    /// It runs what it reads.
    pub is_input: bool,
    pub is_shell: bool,
}

pub fn code_of(command: &Command) -> Code<'_> {
    let (program, arguments) = (command.program(), command.arguments());
    let is_shell = is_listed(SHELLS, program) || is_listed("eval su ssh", program);
    let mut code = Code {
        is_shell,
        ..Code::default()
    };
    let is_operand = |word: &Word| {
        !word.text.starts_with('-') && !is_among(&word.text, "pipefail errexit nounset bypass")
    };
    let after = |at: usize| arguments.get(at + 1..at + 2).unwrap_or_default();
    if is_among(program, "eval iex invoke-expression") {
        code.texts = arguments;
        code.is_input = !is_shell;
    } else if is_listed("source .", program) {
        code.file = arguments.first();
        code.is_input = command.has("/dev/stdin");
    } else if program == "ssh" {
        // The remote shell reads its command again.
        let last = arguments.len().saturating_sub(1);
        code.texts = if last > 0 { &arguments[last..] } else { &[] };
    } else if is_shell || is_among(program, INTERPRETERS) {
        let operand = arguments.iter().position(is_operand);
        let inline = match is_shell {
            true => command.short_flag('c'),
            false => (command.texts()).position(|text| is_among(text, "-c -e -r --eval -command")),
        };
        let is_own = |at: &usize| program == "su" || operand.is_none_or(|operand| *at < operand);
        let reads = command
            .texts()
            .position(|text| text == "-" || is_shell && text == "-s");
        match inline.filter(is_own) {
            Some(at) => code.texts = after(at),
            None if operand.is_none() || reads.filter(is_own).is_some() => code.is_input = true,
            None => code.file = operand.map(|at| &arguments[at]),
        }
    } else {
        code.file = command.words.first().filter(|word| word.text.contains('/'));
    }
    code
}

pub fn is_downloader(command: &Command) -> bool {
    is_among(command.program(), DOWNLOADERS)
}

/// The argument of a download that is its address, as far as can be told.
pub fn address_of(command: &Command) -> Option<&Word> {
    let arguments = command.arguments();
    let is_operand = |&(at, word): &(usize, &Word)| {
        let option = at.checked_sub(1).map_or("", |at| &arguments[at].text);
        let takes_value = option.starts_with('-') && option.ends_with(['o', 'H', 'u'])
            || is_listed("--output --header --proto --retry", option);
        !word.text.starts_with('-') && !word.text.contains(' ') && !takes_value
    };
    let operands = || (arguments.iter().enumerate().filter(is_operand)).map(|(_, word)| word);
    (operands().find(|word| word.text.contains("://"))).or_else(|| operands().next_back())
}

/// The file that a download is saved as. `None` if it is printed.
pub fn saved_as<'a>(command: &'a Command, address: &'a str) -> Option<&'a str> {
    let is_wget = command.program() == "wget";
    let (letter, long) = if is_wget {
        ('O', "--output-document")
    } else {
        ('o', "--output")
    };
    let mut texts = command.texts();
    while let Some(text) = texts.next() {
        let is_group = text.starts_with('-') && !text.starts_with("--");
        let attached = match text.strip_prefix(long) {
            Some(rest) if rest.is_empty() => Some(rest),
            Some(rest) => rest.strip_prefix('='),
            None if text.eq_ignore_ascii_case("-outfile") => Some(""),
            None => text
                .split_once(letter)
                .filter(|_| is_group)
                .map(|(_, rest)| rest),
        };
        if let Some(attached) = attached {
            let file = if attached.is_empty() {
                texts.next()?
            } else {
                attached
            };
            return (file != "-").then_some(file);
        }
    }
    let keeps_name = is_wget || command.short_flag('O').is_some() || command.has("--remote-name");
    keeps_name.then(|| address::path(address))
}

pub fn is_decoder(command: &Command) -> bool {
    match command.program() {
        "base64" | "base32" | "openssl" => {
            command.has("-D --decode") || command.short_flag('d').is_some()
        }
        "xxd" => command.short_flag('r').is_some(),
        "printf" | "echo" => command.texts().any(|text| text.matches("\\x").count() > 7),
        _ => false,
    }
}

/// Whether it prints what it is given, with the characters that a shell acts on still in it.
pub fn passes_text_on(command: &Command) -> bool {
    let says = |pieces| command.texts().any(|text| holds_any(text, pieces));
    match command.program() {
        "printf" => !says("%q %d"),
        "tr" => command.short_flag('c').is_none(),
        "sed" => !says("[^"),
        "grep" => command.short_flag('o').is_none() && command.short_flag('c').is_none(),
        "jq" => !says("@sh @uri @base64 tonumber"),
        program => program.is_empty() || is_listed(FILTERS, program),
    }
}

pub fn is_verifier(command: &Command) -> bool {
    is_listed(VERIFIERS, command.program())
        || command.has("dgst attestation")
        || holds_any(command.program(), "verify checksum")
}

/// The option by which the command skips the check of a server's certificate.
pub fn skips_certificate(command: &Command) -> Option<&'static str> {
    let says = |piece: &str| command.texts().any(|text| is_among(text, piece));
    let turns_off = |name: &str| {
        let texts: Vec<String> = command.texts().map(str::to_ascii_lowercase).collect();
        let all = texts.join("=");
        ["false", "0", "no"]
            .iter()
            .any(|off| all.contains(&format!("{name}={off}")))
    };
    let (is_skipped, option) = match command.program() {
        "curl" => (
            says("--insecure") || command.short_flag('k').is_some(),
            "--insecure",
        ),
        "wget" => (says("--no-check-cert*"), "--no-check-certificate"),
        "git" => (turns_off("sslverify"), "http.sslVerify=false"),
        "npm" | "yarn" | "pnpm" => (turns_off("strict-ssl"), "strict-ssl=false"),
        "conda" => (turns_off("ssl_verify"), "ssl_verify=false"),
        "kubectl" | "helm" | "oc" => (
            says("--insecure-skip-tls-verify --insecure-skip-tls-verify=true"),
            "--insecure-skip-tls-verify",
        ),
        program => (
            is_among(program, "pip* python* uv") && says("--trusted-host* --allow-insecure-host*"),
            "--trusted-host",
        ),
    };
    is_skipped.then_some(option)
}

/// The option by which a package manager skips the check of signatures.
pub fn skips_signature(command: &Command) -> Option<&'static str> {
    const OPTIONS: [&str; 6] = [
        "--allow-unauthenticated",
        "--allow-untrusted",
        "--nogpgcheck",
        "--no-gpg-checks",
        "--nosignature",
        "[trusted=yes]",
    ];
    let is_given = |option: &&str| command.texts().any(|text| text.contains(*option));
    let is_manager = is_listed(
        "apt apt-get apk yum dnf microdnf zypper rpm",
        command.program(),
    );
    // A package that lies at hand has no signature to check.
    let is_at_hand = command
        .texts()
        .any(|text| holds_any(text, ".apk .rpm .deb file:"));
    (OPTIONS.into_iter().find(is_given))
        .filter(|option| !is_at_hand && (is_manager || option.starts_with('[')))
}

/// Whether a one-line program in another language fetches or decodes code and runs it.
pub fn inline_program_runs(text: &str) -> Option<Fetched> {
    let text = text.to_ascii_lowercase();
    if !holds_any(
        &text,
        "eval exec( execsync( function( iex invoke-expression system(",
    ) {
        return None;
    }
    let downloads = "urlopen requests.get fetch( downloadstring https').get https\").get http').get \
        http\").get iwr irm invoke-webrequest invoke-restmethod curl wget";
    if holds_any(&text, downloads) && text.contains("://") {
        return Some(Fetched::Download);
    }
    holds_any(&text, "base64 b64decode atob( fromcharcode fromhex 'hex'")
        .then_some(Fetched::Encoded)
}

#[derive(Clone, Copy)]
pub enum Fetched {
    Download,
    Encoded,
}

/// PowerShell's `-EncodedCommand`, which any start of the word selects.
pub fn runs_encoded(command: &Command) -> bool {
    is_among(command.program(), "pwsh powershell")
        && command.texts().any(|text| is_among(text, "-e -ec -enc*"))
}
