//! Credentials given away by their place in a call, as in `login("ana", "…")`.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::judge::judge;
use super::literals::{self, Literal, Role, is_name_character};
use super::name::{Name, Promise};
use super::needles::Needles;
use super::{Match, Place, run_end};
use crate::words::holds_any;

const MAX_ARGUMENTS: usize = 8;

/// How a callee ends, in small letters and without separators, and which argument is the secret.
/// The first row that fits counts.
#[rustfmt::skip]
const CALLEES: &[(&str, Argument)] = &[
    ("getconnection mysqlconnect mysqldbconnect mysqliconnect pdo mysqli sequelize ldapbind \
      drivermanagerdatasource transportconnect", Argument::Password(2)),
    ("login logon signin basicauth digestauth ntlmauth plaincredentials credential credentials \
      credentialscreate passwordauthentication authenticationtoken simplebind simplebinds \
      basicauthentication authenticationoptions", Argument::Password(1)),
    ("withpassword setpassword", Argument::Only),
    ("hashhmac opensslencrypt openssldecrypt", Argument::Key(2)),
    ("createhmac createcipher createcipheriv createdecipheriv jwtsign jwtverify jwtencode \
      jwtdecode aesencrypt aesdecrypt hmacdigest hmachexdigest cryptojshmacsha256", Argument::Key(1)),
    ("secretkeyspec fernet newcipher aesnew hmacnew signedstring setsigningkey hmacshakeyfor \
      hmac256 hmac384 hmac512 securitykey cookiestore cookienewstore \
      cookieparser urlsafeserializer timedserializer timestampsigner", Argument::Key(0)),
    ("hashpw hashsync bcrypt bcrypthash passwordhash hashpassword makepassword checkpassword \
      frompassword encoderencode", Argument::Hashed),
    ("auth authenticate authorize connect connection client bind sign signwith encrypt decrypt \
      session hmacsha256 hmacsha512", Argument::Any),
];

static HINTS: LazyLock<Needles> = LazyLock::new(|| {
    let words = "connect pdo mysqli sequelize bind log sign auth credential hmac crypt cipher jwt \
        key fernet aes cookie serializer hash password encoder client session datasource";
    Needles::in_any_case(words.split_ascii_whitespace().collect())
});

#[derive(Clone, Copy, PartialEq, Eq)]
enum Argument {
    /// It follows the user's name.
    Password(usize),
    Key(usize),
    /// A builder's `.password("…")`.
    Only,
    /// The first is a password that is hashed here. Seeds and timing guards do that too.
    Hashed,
    /// No fixed place, so only a value that looks like a password counts.
    Any,
}

pub(super) fn matches(place: &Place, text: &str) -> Vec<Match> {
    let is_callee_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_.:".contains(&byte);
    let mut found = Vec::new();
    let mut variables = HashMap::new();
    let mut scanned = 0;
    for (hit, _) in HINTS.find_iter(text) {
        if hit.start < scanned {
            continue;
        }
        scanned = run_end(text, hit.end, usize::MAX, is_callee_byte);
        // The keyword argument `auth=("ana", "…")` reads like a call.
        let is_pair = text[..scanned].ends_with("auth") && text[scanned..].starts_with("=(");
        if !is_pair && !text[scanned..].starts_with('(') {
            continue;
        }
        let before = text.as_bytes()[..hit.start].iter().rev().take(60);
        let start = hit.start - before.take_while(|&&byte| is_callee_byte(byte)).count();
        let argument = match is_pair {
            true => Some(Argument::Password(1)),
            false => secret_argument(&text[start..scanned]),
        };
        if let Some(argument) = argument {
            let open = scanned + usize::from(is_pair);
            read_call(place, text, open, argument, &mut found, &mut variables);
        }
    }
    found.extend(assigned_to(place, text, &variables));
    found
}

fn secret_argument(callee: &str) -> Option<Argument> {
    if callee.ends_with(".password") {
        return Some(Argument::Only);
    }
    let letters = callee.chars().filter(char::is_ascii_alphanumeric);
    let callee: String = letters.map(|c| c.to_ascii_lowercase()).collect();
    let fits = |endings: &str| endings.split(' ').any(|end| callee.ends_with(end));
    CALLEES.iter().find(|row| fits(row.0)).map(|row| row.1)
}

fn read_call<'t>(
    place: &Place,
    text: &'t str,
    open: usize,
    argument: Argument,
    found: &mut Vec<Match>,
    variables: &mut HashMap<&'t str, Promise>,
) {
    let mut start = open + 1;
    let mut follows_user = false;
    for index in 0..MAX_ARGUMENTS {
        let (values, end) = literals::of_expression(text, start);
        let code = text[start..end].trim();
        let promise = match argument {
            Argument::Password(place) if place == index && follows_user => Some(Promise::Password),
            Argument::Key(place) if place == index => Some(Promise::Secret),
            Argument::Hashed | Argument::Only if index == 0 => Some(Promise::Password),
            _ => None,
        };
        let name = Name {
            is_disclaimed: promise.is_none() || argument == Argument::Hashed,
            ..Name::unnamed(promise.unwrap_or(Promise::Password))
        };
        for value in &values {
            let role = promise.map_or(Role::Part, |_| value.role);
            found.extend(judge(place, text, &name, &value.clone().with_role(role)));
        }
        if let Some(promise) = promise.filter(|_| values.is_empty()) {
            variables.extend(variable(code).map(|variable| (variable, promise)));
        }
        follows_user = !values.is_empty() || holds_any(&code.to_lowercase(), USER_WORDS);
        if !text[end..].starts_with(',') {
            break;
        }
        start = end + 1;
    }
}

const USER_WORDS: &str = "user login name mail account sender id key";

/// The variable that an argument such as `pw`, `$this->pw`, `KEY.getBytes()` or `[]byte(key)` reads.
fn variable(code: &str) -> Option<&str> {
    let code = code.strip_prefix("[]byte(").unwrap_or(code);
    let conversions = [".getBytes(", ".encode(", ".toCharArray(", ")"];
    let end = conversions.iter().filter_map(|call| code.find(call)).min();
    let code = &code[..end.unwrap_or(code.len())];
    let name = code.rsplit(|c| !is_name_character(c)).next()?;
    (!name.is_empty() && !code.contains(['(', '[', ' '])).then_some(name)
}

/// What these variables are set to. The analysis follows the value properly, and reports it.
fn assigned_to(place: &Place, text: &str, variables: &HashMap<&str, Promise>) -> Vec<Match> {
    let assigned = |at: usize| {
        let start = run_end(text, at + 1, 8, |byte| byte == b' ');
        let value = Literal::quoted(text, start)?;
        let before = &text[text.ceil_char_boundary(at.saturating_sub(80))..at];
        let mut words = before
            .trim_end_matches([' ', ':'])
            .rsplit(|c| !is_name_character(c));
        let name = Name {
            is_disclaimed: true,
            ..Name::unnamed(*variables.get(words.next()?)?)
        };
        judge(place, text, &name, &value)
    };
    match variables.is_empty() {
        true => Vec::new(),
        false => (memchr::memchr_iter(b'=', text.as_bytes()).filter_map(assigned)).collect(),
    }
}
