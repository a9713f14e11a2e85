//! The name that keeps several jobs on one repository out of each other's comments and alerts.

use std::str::FromStr;

/// Empty for a repository with one job. Its characters are safe in a marker and in Markdown code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Category(String);

impl Category {
    pub fn name(&self) -> Option<&str> {
        (!self.0.is_empty()).then_some(&self.0)
    }
}

impl FromStr for Category {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name = text.trim().trim_matches('/');
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte);
        match name.len() <= 100 && name.bytes().all(plain) {
            true => Ok(Self(name.to_owned())),
            false => Err("use at most 100 letters, digits and the characters - _ . /"),
        }
    }
}
