//! What the start or the end of a path or a URL shows of it.

use super::Interpreter;
use super::context::fixes_host;
use super::guards::{PATHS, URLS, hosts};
use super::safety::{Chars, Proof, Safety, add_facts};
use super::value::{HOLE, Kind, Value};
use crate::analysis::class::Class;
use crate::analysis::project::Site;

impl<'a> Interpreter<'a> {
    pub(super) fn starts_with(
        &self,
        value: &Value<'a>,
        prefix: &Value<'a>,
        site: Site<'a>,
    ) -> Value<'a> {
        if let Some((text, prefix)) = value.as_str().zip(prefix.as_str()) {
            return Value::boolean(text.starts_with(prefix));
        }
        if prefix.deep_taints().iter().any(|taint| {
            !taint.safety().proved.has(Class::Path) && taint.is_strong() && taint.before.is_none()
        }) {
            return Value::of_kind(Kind::Boolean);
        }
        let text = prefix
            .text
            .as_deref()
            .or_else(|| prefix.children().next()?.text.as_deref())
            .unwrap_or(HOLE);
        let resolved: Vec<_> = value
            .taints
            .iter()
            .filter(|taint| taint.marks.normalised)
            .cloned()
            .collect();
        let lacking = |absent| self.facts(&value.taints, Safety::lacking(absent), site);
        let mut proof = Proof::default();
        match text {
            "/" => {
                (proof.if_true, proof.if_false) = (
                    lacking(Chars::LEADING_SCHEME),
                    lacking(Chars::LEADING_SLASH | Chars::LEADING_SLASHES),
                )
            }
            "//" => proof.if_false = lacking(Chars::LEADING_SLASHES),
            // A relative path that has been resolved can only climb at its start.
            _ if text.starts_with("..") => {
                proof.if_false = self.facts_of_originals(
                    &resolved,
                    Safety::lacking(Chars::DOT_DOT | Chars::LEADING_SLASH)
                        .with(Safety::doubting(PATHS)),
                    site,
                )
            }
            "'" | "\"" => {
                proof.if_true =
                    self.facts(&value.taints, Safety::doubting(Class::Code.into()), site)
            }
            _ => {
                // Without a separator, `/srv/files` also admits `/srv/files-private`.
                let has_boundary = value.kind == Kind::Object
                    || text.ends_with(['/', '\\'])
                    || text != HOLE && text.ends_with(HOLE)
                    || prefix.kind == Kind::Text
                        && text == HOLE
                        && prefix.constants.is_empty()
                        && site.code().contains('+');
                let of_path = if has_boundary {
                    Safety::proving(PATHS)
                } else {
                    Safety::doubting(PATHS)
                };
                proof.if_true = self.facts_of_originals(&resolved, of_path, site);
                let of_url = match fixes_host(text, Class::Redirect) {
                    Some(true) => Safety::proving(URLS),
                    Some(false) => Safety::default(),
                    None => Safety::doubting(URLS),
                };
                add_facts(&mut proof.if_true, &self.facts(&value.taints, of_url, site));
            }
        }
        Value::test(proof)
    }

    pub(super) fn ends_with(
        &self,
        value: &Value<'a>,
        suffix: &Value<'a>,
        site: Site<'a>,
    ) -> Value<'a> {
        if let Some((text, suffix)) = value.as_str().zip(suffix.as_str()) {
            return Value::boolean(text.ends_with(suffix));
        }
        let safety = match suffix.text.as_deref() {
            Some(domain) if domain.starts_with('.') => Safety::proving(URLS),
            Some(_) => Safety::default(),
            None => Safety::doubting(URLS),
        };
        let mut if_true = self.facts_of_originals(&hosts(value), safety, site);
        add_facts(
            &mut if_true,
            &self.facts(
                &value.taints,
                Safety::doubting(safety.doubted & Class::Cors.into()),
                site,
            ),
        );
        Value::test(Proof {
            if_true,
            ..Proof::default()
        })
    }
}
