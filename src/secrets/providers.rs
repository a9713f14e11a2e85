//! Tokens that their issuer marks with a prefix, and JSON web tokens.

use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use super::needles::Needles;
use super::randomness::{is_generated, is_sequence, readability};
use super::value::{distinct_bytes, looks_random};
use super::{Match, Place, Purpose, nearby, public, run_end};
use crate::report::Severity;
use crate::words::{holds_any, is_listed};

const JWT_PREFIX: &str = "eyJ";

struct Format {
    /// Separated by spaces.
    prefixes: &'static str,
    /// The bytes that may follow a prefix, beside letters and digits.
    symbols: &'static str,
    shortest: usize,
    longest: usize,
    kind: &'static str,
}

impl Format {
    fn accepts(&self, byte: u8) -> bool {
        byte.is_ascii_alphanumeric() || self.symbols.as_bytes().contains(&byte)
    }
}

const fn format(
    prefixes: &'static str,
    symbols: &'static str,
    (shortest, longest): (usize, usize),
    kind: &'static str,
) -> Format {
    Format {
        prefixes,
        symbols,
        shortest,
        longest,
        kind,
    }
}

/// Prefixes that ordinary names have too, so that what follows must look random.
const AMBIGUOUS: &str = "sk- hf_ npm_ r8_ gsk_ xai- pplx- key- sbp_ hvs. hvb. SG. pul- \
    ntn_ dapi nvapi- figd_ nfp_ LTAI re_ rnd_ phx_ 1//0 AKCp oy2 napi_ EAAA";

#[rustfmt::skip]
const FORMATS: &[Format] = &[
    format("AKIA ASIA ABIA ACCA", "", (16, 16), "an AWS access key"),
    format("ABSK", "+/=", (100, 300), "an Amazon Bedrock key"),
    format("LTAI", "", (16, 20), "an Alibaba Cloud access key"),
    format("AIza", "_-", (35, 35), "a Google API key"),
    format("GOCSPX-", "_-", (28, 28), "a Google OAuth client secret"),
    format("ya29.", "_-", (50, 2048), "a Google OAuth token"),
    format("AccountKey= SharedAccessKey=", "+/=", (44, 88), "an Azure access key"),
    format("ghp_ gho_ ghu_ ghs_ ghr_", "", (30, 255), "a GitHub token"),
    format("github_pat_", "_", (50, 255), "a GitHub token"),
    format("glpat- gldt- glrt- glptt- glcbt- gloas-", "_-", (20, 255), "a GitLab token"),
    format("ATATT3", "_-=", (100, 255), "an Atlassian token"),
    format("xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", "-", (20, 255), "a Slack token"),
    format("hooks.slack.com/services/", "/", (40, 80), "a Slack webhook"),
    format("discord.com/api/webhooks/ discordapp.com/api/webhooks/", "/_-", (70, 120), "a Discord webhook"),
    format("sk_live_ rk_live_", "", (16, 255), "a Stripe key"),
    format("sk_test_ rk_test_", "", (16, 255), STRIPE_TEST),
    format("whsec_", "+/=", (32, 100), "a webhook signing secret"),
    format("sq0atp- sq0csp-", "_-", (22, 60), "a Square token"),
    format("shpat_ shpss_ shpca_ shppa_", "", (32, 32), "a Shopify token"),
    format("sk-ant-", "_-", (32, 255), "an Anthropic key"),
    format("sk-proj- sk-svcacct- sk-admin-", "_-", (32, 255), "an OpenAI key"),
    format("sk-or-v1-", "", (64, 64), "an OpenRouter key"),
    format("sk-", "", (32, 100), "an API key"),
    format("hf_", "", (34, 40), "a Hugging Face token"),
    format("r8_", "", (37, 40), "a Replicate token"),
    format("gsk_", "", (48, 56), "a Groq key"),
    format("xai-", "", (70, 90), "an xAI key"),
    format("pplx-", "", (48, 48), "a Perplexity key"),
    format("nvapi-", "_-", (60, 70), "an NVIDIA key"),
    format("npm_", "", (36, 36), "an npm token"),
    format("pypi-AgE", "_-", (50, 1024), "a PyPI token"),
    format("rubygems_", "", (48, 48), "a RubyGems key"),
    format("dckr_pat_ dckr_oat_", "_-", (27, 40), "a Docker Hub token"),
    format("SG.", "_-.", (66, 66), "a SendGrid key"),
    format("key-", "", (32, 32), MAILGUN),
    format("xkeysib-", "-", (81, 81), "a Brevo key"),
    format("dop_v1_ doo_v1_ dor_v1_", "", (64, 64), "a DigitalOcean token"),
    format("HRKU-", "_-", (36, 80), "a Heroku token"),
    format("nfp_", "", (36, 40), "a Netlify token"),
    format("hvs. hvb.", "_-", (24, 300), "a Vault token"),
    format("dp.pt.", "", (40, 44), "a Doppler token"),
    format("dapi", "", (32, 32), "a Databricks token"),
    format("pul-", "", (40, 40), "a Pulumi token"),
    format("sbp_", "", (40, 40), "a Supabase token"),
    format("sb_secret_", "_-", (30, 60), "a Supabase key"),
    format("pscale_tkn_ pscale_pw_", "_-", (32, 64), "a PlanetScale token"),
    format("tskey-auth- tskey-api- tskey-client-", "-", (30, 80), "a Tailscale key"),
    format("glsa_", "_", (41, 41), "a Grafana token"),
    format("glc_eyJ", "+/=", (32, 400), "a Grafana token"),
    format("sntrys_ sntryu_", "+/=_", (60, 400), "a Sentry token"),
    format("NRAK-", "", (27, 27), "a New Relic key"),
    format("PMAK-", "-", (59, 59), "a Postman key"),
    format("lin_api_", "", (40, 40), "a Linear key"),
    format("ntn_", "", (46, 46), "a Notion token"),
    format("figd_", "_-", (40, 60), "a Figma token"),
    format("sqp_ squ_ sqa_", "", (40, 40), "a SonarQube token"),
    format("AGE-SECRET-KEY-1", "", (58, 58), "an age private key"),
    format("ops_eyJ", "+/=_-", (200, 2048), "a 1Password token"),
    format("1//0", "_-", (90, 120), "a Google refresh token"),
    format("EAAA", "_-", (60, 60), "a Square token"),
    format("CCIPAT_", "_", (60, 70), "a CircleCI token"),
    format("bkua_", "", (40, 60), "a Buildkite token"),
    format("AKCp", "", (69, 69), "an Artifactory key"),
    format("oy2", "", (43, 43), "a NuGet key"),
    format("dt0c01.", ".", (89, 89), "a Dynatrace token"),
    format("sk.eyJ", "_-.", (60, 200), "a Mapbox secret token"),
    format("re_", "_", (33, 33), "a Resend key"),
    format("rnd_", "", (28, 28), "a Render key"),
    format("napi_", "", (64, 64), "a Neon key"),
    format("phx_", "", (40, 60), "a PostHog personal key"),
    format("pcsk_", "_", (60, 80), "a Pinecone key"),
    format("lsv2_pt_ lsv2_sk_", "_", (43, 43), "a LangSmith key"),
    format("tvly-", "-", (32, 60), "a Tavily key"),
    format("CFPAT-", "_-", (40, 64), "a Contentful token"),
    format("shippo_live_", "", (40, 40), "a Shippo token"),
];

/// Tokens whose mark follows a first part: how long that part is, and the format of the rest.
#[rustfmt::skip]
const MARKED_INSIDE: &[(RangeInclusive<usize>, Format)] = &[
    (14..=14, format(".atlasv1.", "_-", (60, 70), "a Terraform Cloud token")),
    (8..=13, format(":AA", "_-", (33, 33), "a Telegram bot token")),
    (3..=3, format("7Q~ 8Q~", "_-.~", (31, 34), "an Azure client secret")),
    (32..=32, format("-us", "", (1, 2), "a Mailchimp key")),
];

const STRIPE_TEST: &str = "a Stripe test key";
const MAILGUN: &str = "a Mailgun key";

/// Each prefix with its format; None stands for a JSON web token.
static PREFIXES: LazyLock<(Needles, Vec<Option<&'static Format>>)> = LazyLock::new(|| {
    let of_format = |format: &'static Format| {
        let prefixes = format.prefixes.split(' ');
        prefixes.map(move |prefix| (prefix, Some(format)))
    };
    let all = FORMATS.iter().flat_map(of_format);
    let (prefixes, formats): (Vec<_>, Vec<_>) = all.chain([(JWT_PREFIX, None)]).unzip();
    (Needles::exact(prefixes), formats)
});

pub(super) fn matches(place: &Place, text: &str) -> Vec<Match> {
    let (searcher, formats) = &*PREFIXES;
    let mut found: Vec<Match> = Vec::new();
    for (hit, prefix) in searcher.find_iter(text) {
        let covered = (found.last()).is_some_and(|last| hit.start < last.span().end);
        if covered || !starts_word(&text.as_bytes()[..hit.start]) {
            continue;
        }
        found.extend(match formats[prefix] {
            Some(format) => token(place, text, hit, format),
            None => web_token(place, text, hit.start),
        });
    }
    for (first_part, format) in MARKED_INSIDE {
        for mark in format.prefixes.split(' ') {
            let marks = memchr::memmem::find_iter(text.as_bytes(), mark);
            let token = |at| marked_inside(place, text, at..at + mark.len(), first_part, format);
            found.extend(marks.filter_map(token));
        }
    }
    found
}

fn marked_inside(
    place: &Place,
    text: &str,
    mark: Range<usize>,
    first_part: &RangeInclusive<usize>,
    format: &Format,
) -> Option<Match> {
    let before = text.as_bytes()[..mark.start].iter().rev().take(40);
    let length = before.take_while(|b| b.is_ascii_alphanumeric()).count();
    let end = run_end(text, mark.end, format.longest + 1, |b| format.accepts(b));
    let range = mark.start - length..end;
    let token = &text[range.clone()];
    let fits = first_part.contains(&length)
        && (format.shortest..=format.longest).contains(&(end - mark.end))
        && is_generated(token);
    let is_real = || !is_example(token) && !is_made_up(place, text, range.start, token);
    fits.then(|| {
        Match::new(
            range.clone(),
            format.kind,
            is_real().then_some(Severity::High),
        )
    })
}

/// Some tokens have no digits at all.
fn is_mixed_jumble(body: &str) -> bool {
    is_generated(body) || (body.contains(char::is_uppercase) && readability(body) < 30)
}

fn is_example(body: &str) -> bool {
    let examples = "example xxxxxx your placeholder redacted changeme 00000000";
    holds_any(&body.to_ascii_lowercase(), examples)
        || distinct_bytes(body) < 5
        || body.starts_with(AZURE_EMULATOR_KEY_START)
}

/// In a test, a token that a person typed. A real one has digits, and neither words nor a pattern.
fn is_made_up(place: &Place, text: &str, at: usize, body: &str) -> bool {
    let lacks_digits = body.len() >= 30
        && !body.contains(|c: char| c.is_ascii_digit())
        && !text[at..].starts_with("hf_");
    let repeats = (body.as_bytes().chunks_exact(5))
        .any(|chunk| memchr::memmem::find_iter(body.as_bytes(), chunk).count() >= 3);
    let is_typed = lacks_digits
        || repeats
        || is_sequence(body)
        || readability(body) >= 60
        || holds_any(
            &body.to_ascii_lowercase(),
            "test fake dummy mock 123456 abcdef",
        );
    is_typed
        && matches!(
            place.purpose_at(text, at),
            Purpose::Test | Purpose::TestLike
        )
}

/// An escape such as `\n` or `%3D` ends a word too.
fn starts_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

fn token(place: &Place, text: &str, prefix: Range<usize>, format: &Format) -> Option<Match> {
    let mut end = run_end(text, prefix.end, format.longest + 1, |b| format.accepts(b));
    // A sentence's full stop is no part of the token.
    if text[prefix.end..end].ends_with('.') {
        end -= 1;
    }
    let (marker, body) = (&text[prefix.clone()], &text[prefix.end..end]);
    let is_aws = format.kind.contains("AWS");
    let fits = (format.shortest..=format.longest).contains(&body.len())
        && body.matches('.').count() == format.symbols.matches('.').count()
        && !(is_aws && body.bytes().any(|byte| byte.is_ascii_lowercase()))
        && (looks_random(body) || is_mixed_jumble(body) || !is_listed(AMBIGUOUS, marker));
    // Base64 data is cut into "words" by its own symbols, and sooner or later spells a prefix.
    let inside_data = text[..prefix.start].ends_with(['+', '/']) && text[end..].starts_with('+');
    if !fits || inside_data {
        return None;
    }

    let whole = prefix.start..end;
    let severity = match format.kind {
        _ if is_example(body) || is_made_up(place, text, prefix.start, body) => None,
        "a Google API key" if place.is_client_settings || public::is_browser_key(text, &whole) => {
            None
        }
        // `key-` and 32 hex digits is also how caches name their entries.
        MAILGUN if !nearby(text, &whole, 200).contains("mailgun") => None,
        // A signed link is meant to be shared, and names its key.
        _ if is_aws && is_in_signed_link(&text[..prefix.start]) => None,
        STRIPE_TEST => place.temper(text, &whole, Severity::Medium),
        _ => Some(Severity::High),
    };
    // A setting's name or a host is worth reading, and no part of the secret.
    let start = match marker.ends_with(['=', '/']) {
        true => prefix.end,
        false => prefix.start,
    };
    let end = before_call(text, prefix.end, end);
    Some(Match::new(start..end, format.kind, severity))
}

/// The storage emulator's one key is published in its manual.
const AZURE_EMULATOR_KEY_START: &str = "Eby8vdM02xNOcqFl";

fn is_in_signed_link(before: &str) -> bool {
    ["-Credential=", "?AWSAccessKeyId=", "&AWSAccessKeyId="]
        .iter()
        .any(|name| before.ends_with(name))
}

/// In `sk-ant-…-eval(x)` the last word is a call, which the reviewer must see.
fn before_call(text: &str, start: usize, end: usize) -> usize {
    let is_call = text[end..].trim_start_matches(' ').starts_with('(');
    let last_word = text[start..end].rsplit_once(['-', '+', '/', '=', '.']);
    match last_word {
        Some((rest, word)) if is_call && !looks_random(word) => start + rest.len(),
        _ => end,
    }
}

fn web_token(place: &Place, text: &str, start: usize) -> Option<Match> {
    let accepts = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    let part_after = |end: usize, limit: usize| {
        let follows = text[end..].starts_with('.');
        follows.then(|| end + 1..run_end(text, end + 1, limit, accepts))
    };
    let claims = part_after(run_end(text, start, 1024, accepts), 16_384)?;
    let signature = part_after(claims.end, 2048)?;
    if !text[claims.clone()].starts_with("ey") || signature.len() < 20 {
        return None;
    }
    let claims = BASE64_URL_SAFE_NO_PAD.decode(&text[claims]);
    let claims = String::from_utf8_lossy(&claims.unwrap_or_default()).replace(' ', "");
    // The token of every tutorial, and Supabase's keys for browsers and for its demo.
    let is_public = holds_any(&claims, r#"JohnDoe "role":"anon" supabase-demo"#);
    let severity = match claims.contains(r#""exp""#) && !claims.contains("service_role") {
        _ if is_public => None,
        true => place.temper(text, &signature, Severity::Medium),
        false => place.temper(text, &signature, Severity::High),
    };
    let end = before_call(text, signature.start, signature.end);
    Some(Match::new(start..end, "a JSON web token", severity))
}
