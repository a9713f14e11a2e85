//! What the name of a variable or a setting promises about its value.

use super::holds_any;
use crate::words::{is_listed, lower_case_words};

/// Before "key", these make it a secret, unlike a sort key or a cache key.
const KEY_QUALIFIERS: &str = "access account admin aes api app application auth cipher client \
    consumer crypt crypto deploy encrypt encryption hmac jwt licence license master private priv \
    service shared sign signing subscription webhook";
/// A name with one of these holds something public, spent or made up.
const DISCLAIMERS: &str = "bad continuation csrf cursor dummy encrypted example expired fake \
    hashed incorrect invalid mock next page pagination placeholder pub public publishable sample \
    site wrong xsrf";
/// These may follow the telling word: `SECRET_KEY_BASE`, `password_prod`.
const TRAILERS: &str =
    "b64 base base64 bytes dev hex live prod production staging str string value";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Promise {
    Password,
    /// Signs or unlocks something, and may well be a word that a person chose.
    Secret,
    /// A token or an API key. The words have other meanings, so the value must look random.
    Token,
}

pub(super) struct Name {
    pub promise: Promise,
    pub is_disclaimed: bool,
    /// It says that the value grants access, unlike a `token` that may only mark a place or a link.
    pub is_explicit: bool,
}

impl Name {
    pub fn of(name: &str) -> Option<Self> {
        let mut words = lower_case_words(name);
        let is_trailer = |word: &String| word.is_empty() || is_listed(TRAILERS, word);
        for word in &mut words {
            if !is_trailer(word) {
                word.truncate(word.trim_end_matches(|c: char| c.is_ascii_digit()).len());
            }
        }
        while words.pop_if(|word| is_trailer(word)).is_some() {}
        let (last, before) = words.split_last()?;
        let qualifier = match last.strip_suffix("key") {
            Some("") => before.last().map(String::as_str),
            joined => joined,
        };
        let ends_with = |list: &str| list.split(' ').any(|word| last.ends_with(word));
        let promise = match qualifier {
            Some(qualifier) if qualifier.ends_with("secret") => Promise::Secret,
            Some(qualifier) if is_listed(KEY_QUALIFIERS, qualifier) => Promise::Token,
            _ if ends_with("password passwd passphrase") => Promise::Password,
            _ if is_listed("pass pwd dbpass", last) => Promise::Password,
            _ if ends_with("secret") => Promise::Secret,
            _ if ends_with("token credential credentials") || last == "auth" => Promise::Token,
            _ => return None,
        };
        Some(Self {
            promise,
            is_explicit: holds_any(&words.concat(), "api access secret"),
            is_disclaimed: before.iter().any(|word| is_listed(DISCLAIMERS, word)),
        })
    }
}
