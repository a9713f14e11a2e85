//! What the name of a variable or a setting promises about its value.

use crate::words::{holds_any, is_listed, lower_case_words};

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

/// Further words for a password, in any place of a name.
const PASSWORD_WORDS: &str = "contrasena kennwort masterauth motdepasse passcode passphrase \
    passwd password passwords passwort pincode psk pwd senha wachtwoord";
/// Further words that end the name of a password. `bypass` and `compass` do not.
const PASSWORD_ENDINGS: &str = "pw pwd pin dbpass keypass requirepass rootpass sshpass storepass \
    userpass adminpass smtppass mailpass ftppass";
const HINT_WORDS: &str = "auth authorization cookie credential credentials creds key keys \
    mnemonic pass pepper salt secret secrets seed session sig signature token tokens";
/// After a telling word, these make the name that of something about the secret.
const DESCRIPTORS: &str = "algorithm attribute class column endpoint env error expiry field file \
    format hash header hint id label length message method mode name param path pattern \
    placeholder policy prefix regex regexp route rule rules template text title ttl type uri url";
/// Services whose `NAME_KEY` is an API key.
const SERVICES: &str = "airtable anthropic aws azure cloudflare cloudinary cohere datadog deepl \
    deepseek fernet gemini github gitlab groq heroku hubspot mailchimp mailgun mandrill mistral \
    newrelic openai openweather pagerduty paypal pinecone postmark pusher resend sendgrid serpapi \
    slack stripe telegram twilio vonage weather zendesk";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Promise {
    Password,
    /// Signs or unlocks something, and may well be a word that a person chose.
    Secret,
    /// A token or an API key. The words have other meanings, so the value must look random.
    Token,
    /// A key, a salt or a cookie, which may as well be something harmless.
    Hint,
}

impl Promise {
    pub fn kind(self) -> &'static str {
        match self {
            Self::Password => "a password",
            Self::Secret => "a secret key",
            Self::Token | Self::Hint => "a key or token",
        }
    }
}

#[derive(Clone)]
pub(super) struct Name {
    pub promise: Promise,
    pub is_disclaimed: bool,
    /// It says that the value grants access, unlike a `token` that may only mark a place or a link.
    pub is_explicit: bool,
    /// In small letters.
    pub words: Vec<String>,
}

impl Name {
    /// None unless the name plainly says that its value is a credential.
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
            words,
        })
    }

    /// For a value that its place gives away, with no name at all.
    pub fn unnamed(promise: Promise) -> Self {
        Self {
            promise,
            is_disclaimed: false,
            is_explicit: true,
            words: Vec::new(),
        }
    }

    /// Like `of`, but takes any name that so much as hints at a credential.
    pub fn read(name: &str) -> Option<Self> {
        Self::of(name).or_else(|| Self::hinted(name))
    }

    fn hinted(name: &str) -> Option<Self> {
        let words = lower_case_words(name);
        let stem = |word: &'_ String| {
            word.trim_end_matches(|c: char| c.is_ascii_digit())
                .to_owned()
        };
        let words: Vec<String> = words.iter().map(stem).collect();
        let (last, before) = words.split_last()?;
        let says = |list: &str| words.iter().any(|word| is_listed(list, word));
        let is_last = |ending: &str| last.ends_with(ending) && (ending != "pin" || last == "pin");
        let is_service = |word: &str| is_listed(SERVICES, word);
        let mut is_disclaimed = says(DISCLAIMERS);
        let promise = match last.strip_suffix("key") {
            Some(joined) if is_service(joined) || says(SERVICES) => Promise::Token,
            Some(_) if says("api secret") && !says("cache") => Promise::Token,
            _ if is_listed(DESCRIPTORS, last) => return None,
            _ if PASSWORD_ENDINGS.split(' ').any(is_last) || is_listed(PASSWORD_WORDS, last) => {
                Promise::Password
            }
            // `PASSWORD_ADMIN`, but also `password_reset_view`: worth a mask, not a finding.
            _ if says(PASSWORD_WORDS) || says(HINT_WORDS) || last.ends_with("key") => Promise::Hint,
            _ => return None,
        };
        is_disclaimed |= last == "pin" || (before.is_empty() && last == "pw");
        Some(Self {
            promise,
            is_disclaimed,
            is_explicit: false,
            words,
        })
    }
}
