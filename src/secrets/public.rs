//! Keys that are public by design: every client gets them.

use std::ops::Range;

use super::name::{Name, Promise};
use super::{encoded, nearby};
use crate::words::holds_any;

/// Stripe, Mapbox, PostHog, Supabase and Google Analytics mark theirs.
const PREFIXES: &str = "pk_live_ pk_test_ pk.eyJ phc_ sb_publishable_ pub-";
/// Settings of clients that take only a public key.
const CLIENTS: &str = "algolia docsearch indexname authdomain firebaseapp.com messagingsenderid \
    amplitude mixpanel bugsnag rollbar posthog datadogrum data-cf-beacon analytics.load";
const POWERFUL: &str = "admin master private secret server write";

pub(super) fn is_public(text: &str, name: &Name, value: &Range<usize>) -> bool {
    let is_marked = |prefix| text[value.clone()].starts_with(prefix);
    PREFIXES.split(' ').any(is_marked)
        || is_encoded_certificate(&text[value.clone()])
        || (name.promise == Promise::Token
            && !holds_any(&name.words.concat(), POWERFUL)
            && holds_any(&nearby(text, value, 200), CLIENTS))
}

/// As a cluster's authority is given. A bundle may hold the private key too.
fn is_encoded_certificate(value: &str) -> bool {
    let is_public =
        |pem: String| pem.starts_with("-----BEGIN CERTIFICATE") && !pem.contains("PRIVATE");
    encoded::decode(value).is_some_and(is_public)
}

/// A Google key in a Firebase web app's settings, or in the address of a script for browsers.
pub(super) fn is_browser_key(text: &str, value: &Range<usize>) -> bool {
    let marks = "authdomain firebaseapp.com messagingsenderid maps/api/js maps/embed";
    holds_any(&nearby(text, value, 200), marks)
}
