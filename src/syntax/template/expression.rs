//! The expressions of the dialects that have their own. One grammar reads them all, since it need
//! not reject what a dialect lacks.
//!
//! A filter or function that is not known to pass its input on yields a clean value: most of them
//! escape, and all are defined in code that the template does not name.

use rustc_hash::FxHashSet;

use super::MACRO;
use super::dialects::Syntax;
use super::scanner::{find_outside, first_word, span_in};
use crate::syntax::Builder;
use crate::syntax::ir::{Arg, ArgKind, Entry, Expr, ExprId, Literal, Operator, Span, Symbol};
use crate::words::is_among;

const MAX_DEPTH: u32 = 200;
/// Filters whose result has the markup of their input.
const PASSING: &str = "lower upper title capitalize capfirst trim string truncate* slice indent center \
    ljust rjust wordwrap reverse sort list unique dump url_decode markdown markdown_to_html upper_case lower_case \
    cap_first nl2br";
/// Methods whose arguments are followed. Others are given only their constants.
const TESTING: &str = "contains includes indexOf equals concat";
/// The variable that holds Thymeleaf's `th:object`, of which `*{name}` reads a field.
pub(super) const SUBJECT: &str = "%subject";

/// What earlier tags have declared.
#[derive(Default)]
pub(super) struct Declared {
    /// The variables that may hold a value that was marked as safe.
    pub marked: FxHashSet<Symbol>,
    /// The names under which other templates' macros were imported.
    pub imports: FxHashSet<Symbol>,
}

/// The variable that holds as much of `name` as was marked as safe.
pub(super) fn marked_part(name: Symbol) -> Symbol {
    Symbol::new(&format!("%marked {name}"))
}

#[derive(Clone, Copy)]
pub(super) struct Term {
    pub value: ExprId,
    /// The part of it that is marked as safe from escaping, and the filter that marked it.
    pub marked: Option<(ExprId, &'static str)>,
}

impl From<ExprId> for Term {
    fn from(value: ExprId) -> Self {
        Self {
            value,
            marked: None,
        }
    }
}

/// Each method answers `None` at a syntax error.
pub(super) struct Reader<'r, 's> {
    b: &'r mut Builder<'s>,
    declared: &'r Declared,
    syntax: Syntax,
    /// The code that is left, which ends at the offset `end`.
    rest: &'s str,
    end: u32,
    depth: u32,
}

impl<'r, 's> Reader<'r, 's> {
    pub fn new(b: &'r mut Builder<'s>, declared: &'r Declared, syntax: Syntax, code: Span) -> Self {
        Self {
            rest: b.text(code),
            end: code.end,
            b,
            declared,
            syntax,
            depth: 0,
        }
    }

    pub fn is_done(&self) -> bool {
        self.rest.trim().is_empty()
    }

    /// Where the next token starts.
    fn start(&self) -> u32 {
        self.end - self.rest.trim_start().len() as u32
    }

    fn since(&self, start: u32) -> Span {
        let end = (self.end - self.rest.len() as u32).max(start);
        Span { start, end }
    }

    fn add(&mut self, start: u32, expr: Expr) -> ExprId {
        self.b.add(self.since(start), expr)
    }

    fn unknown(&mut self, start: u32) -> ExprId {
        self.b.unknown(self.since(start))
    }

    /// Consumes an operator or a whole word, if it is next.
    pub fn eat(&mut self, token: &str) -> bool {
        let next = self.rest.trim_start();
        let is_word = token.starts_with(char::is_alphabetic);
        let rest = next
            .strip_prefix(token)
            .filter(|_| !is_word || first_word(next).0 == token);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn eat_any(&mut self, tokens: &'static str) -> Option<&'static str> {
        tokens.split(' ').find(|token| self.eat(token))
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn word(&mut self) -> Option<&'s str> {
        let (word, rest) = first_word(self.rest.trim_start());
        self.rest = rest;
        (!word.is_empty()).then_some(word)
    }

    /// `name =`, if that is next.
    pub fn target(&mut self) -> Option<(Symbol, Span)> {
        let (start, (word, rest)) = (self.start(), first_word(self.rest.trim_start()));
        let rest = rest.trim_start().strip_prefix('=');
        self.rest = rest.filter(|rest| !word.is_empty() && !rest.starts_with('='))?;
        Some((word.into(), self.since(start)))
    }

    pub fn expression(&mut self) -> Option<Term> {
        self.depth += 1;
        let term = (self.depth < MAX_DEPTH).then(|| self.choice())?;
        self.depth -= 1;
        term
    }

    /// `a if b else c`, `b ? a : c`, `a ?: c`
    fn choice(&mut self) -> Option<Term> {
        let start = self.start();
        let first = self.alternatives()?;
        let (test, then, divider) = match self.eat_any("if ?") {
            Some("if") => (self.alternatives()?.value, first, "else"),
            Some(_) => (first.value, self.expression()?, ":"),
            None => return Some(first),
        };
        let otherwise = match self.eat(divider) {
            true => self.expression()?,
            false => self.unknown(start).into(),
        };
        Some(self.choose(start, test, then, otherwise))
    }

    fn choose(&mut self, start: u32, test: ExprId, then: Term, otherwise: Term) -> Term {
        let clean = self.unknown(start);
        let mut choice = |then, otherwise| {
            self.add(
                start,
                Expr::Choice {
                    test,
                    then,
                    otherwise,
                },
            )
        };
        let marked = |term: Term| term.marked.map_or(clean, |(part, _)| part);
        let filter = then.marked.or(otherwise.marked).map(|(_, filter)| filter);
        Term {
            value: choice(then.value, otherwise.value),
            marked: filter.map(|filter| (choice(marked(then), marked(otherwise)), filter)),
        }
    }

    fn alternatives(&mut self) -> Option<Term> {
        let start = self.start();
        let mut left = self.chain(0)?;
        while self.eat_any("or || ?? ?:").is_some() {
            let right = self.chain(0)?;
            let marked = self.choose(start, left.value, left, right).marked;
            let value = self.add(start, Expr::Binary(Operator::Or, left.value, right.value));
            left = Term { value, marked };
        }
        Some(left)
    }

    /// The binary operators, from those that bind least.
    fn chain(&mut self, level: usize) -> Option<Term> {
        const LEVELS: [&str; 4] = [
            "and &&",
            "=== == !== != <= >= < > eq ne lt gt le ge in not is matches starts ends",
            "~ +",
            ".. ** // - * / % mod div",
        ];
        let start = self.start();
        if level == 1
            && let Some(sign) = self.eat_any("not ! empty")
        {
            self.depth += 1;
            let operand = (self.depth < MAX_DEPTH).then(|| self.chain(1))??.value;
            self.depth -= 1;
            return Some(match sign {
                "empty" => self.unknown(start).into(),
                _ => self.add(start, Expr::Not(operand)).into(),
            });
        }
        let Some(signs) = LEVELS.get(level) else {
            return self.filtered();
        };
        let mut left = self.chain(level + 1)?;
        while let Some(sign) = self.eat_any(signs) {
            // The rest of `not in`, `is not` and `starts with`.
            if is_among(sign, "not is starts ends") {
                self.eat_any("in not with");
            }
            let (a, b) = (left.value, self.chain(level + 1)?.value);
            let expr = match sign {
                "and" | "&&" => Expr::Binary(Operator::And, a, b),
                "===" | "==" | "eq" | "!==" | "!=" | "ne" => Expr::Binary(Operator::Equal, a, b),
                "in" | "not" => Expr::Binary(Operator::In, a, b),
                "~" => Expr::Concat([a, b].into()),
                "+" => Expr::Binary(Operator::Add, a, b),
                "%" => Expr::Binary(Operator::Modulo, a, b),
                _ => Expr::Opaque([].into()),
            };
            left = self.add(start, expr).into();
            if is_among(sign, "!== != ne not") {
                left = self.add(start, Expr::Not(left.value)).into();
            }
        }
        Some(left)
    }

    /// `a|b(c)|d:e`
    fn filtered(&mut self) -> Option<Term> {
        let start = self.start();
        let mut term = self.postfix()?;
        let sign = if self.syntax == Syntax::BuiltIns {
            "?"
        } else {
            "|"
        };
        loop {
            if self.syntax == Syntax::BuiltIns
                && self.rest.starts_with('!')
                && !self.rest.starts_with("!=")
                && self.eat("!")
            {
                // The default is the template's own text.
                if self.rest.starts_with(['"', '\'', '('])
                    || self.rest.starts_with(char::is_alphanumeric)
                {
                    self.postfix()?;
                }
                continue;
            }
            if self.syntax == Syntax::BuiltIns && self.eat("??") {
                return Some(self.unknown(start).into());
            }
            if self.syntax == Syntax::Plain
                || self.rest.trim_start().starts_with("||")
                || !self.eat(sign)
            {
                break;
            }
            self.eat("@");
            let filter = self.word()?;
            // Twig's `a|u.truncate(5)`.
            while self.rest.starts_with('.') && self.eat(".") {
                self.word()?;
            }
            let argument = if self.eat("(") {
                self.first_argument()?
            } else {
                let mut first = None;
                while matches!(self.syntax, Syntax::Jinja | Syntax::Sigils)
                    && self.rest.starts_with(':')
                    && self.eat(":")
                {
                    first = first.or(Some(self.postfix()?.value));
                }
                first
            };
            term = self.filter(start, term, filter, argument);
        }
        Some(term)
    }

    fn filter(&mut self, start: u32, term: Term, filter: &str, argument: Option<ExprId>) -> Term {
        let marked = term.marked.filter(|_| self.syntax != Syntax::Twig);
        let value = match (filter, argument) {
            ("safe" | "safeseq" | "raw" | "no_esc", _) => {
                let filter = ["raw", "no_esc"]
                    .into_iter()
                    .find(|own| *own == filter)
                    .unwrap_or("safe");
                let marked = Some((term.value, filter));
                return Term { marked, ..term };
            }
            ("default" | "d" | "default_if_none", Some(other)) => {
                self.add(start, Expr::Binary(Operator::Or, term.value, other))
            }
            ("add" | "format", Some(other)) => {
                self.add(start, Expr::Concat([term.value, other].into()))
            }
            // A translation is filled in with its arguments as they are.
            ("trans" | "t", Some(values)) if self.syntax == Syntax::Twig => {
                let value = self.add(start, Expr::Element(values));
                self.add(start, Expr::Concat([term.value, value].into()))
            }
            ("first" | "last" | "random", _) => self.add(start, Expr::Element(term.value)),
            ("join", _) => self.add(start, Expr::Concat([term.value].into())),
            // Django's escape their input unless it is marked already.
            ("linebreaks" | "linebreaksbr", _) if marked.is_some() => term.value,
            _ if is_among(filter, PASSING) => term.value,
            _ => return self.unknown(start).into(),
        };
        Term { value, marked }
    }

    /// `a.b[c].d(e)`
    fn postfix(&mut self) -> Option<Term> {
        let start = self.start();
        let mut term = self.primary()?;
        loop {
            let object = term.value;
            term = if !self.rest.starts_with("..")
                && self
                    .eat_any(if self.syntax == Syntax::Sigils {
                        "-> ."
                    } else {
                        "?. ."
                    })
                    .is_some()
            {
                self.eat("$");
                let name = self.word()?;
                match self.eat("(") {
                    true => self.method_call(start, object, name)?,
                    false => field(self.b, self.since(start), object, name),
                }
            } else if self.rest.starts_with('[') && self.eat("[") {
                let first = if self.eat(":") {
                    None
                } else {
                    Some(self.expression()?)
                };
                match first.filter(|_| self.eat("]")) {
                    Some(key) => self.add(start, Expr::Index(object, key.value)),
                    None => self.skip_brackets().map(|()| object)?,
                }
            } else if self.rest.starts_with('(') && self.eat("(") {
                // A function that only the template's caller knows, so likely one that escapes.
                self.skip_brackets().map(|()| self.unknown(start))?
            } else {
                return Some(term);
            }
            .into();
        }
    }

    fn method_call(&mut self, start: u32, object: ExprId, name: &str) -> Option<ExprId> {
        let at = self.since(start);
        let is_import = matches!(self.b.module[object], Expr::Name(alias) if self.declared.imports.contains(&alias) || &*alias == "_self");
        if is_import {
            return self.macro_call(start, name);
        }
        let mut args = self.arguments()?;
        let is_constant = |b: &Builder<'_>, id: ExprId| matches!(b.module[id], Expr::Const(_));
        if !is_among(name, TESTING) && !is_constant(self.b, object) {
            for arg in &mut args {
                if !is_constant(self.b, arg.value) {
                    arg.value = self.unknown(start);
                }
            }
        }
        let callee = self.b.field(
            Span {
                end: at.end - 1,
                ..at
            },
            object,
            name,
        );
        let (args, new) = (args.into(), false);
        Some(self.add(start, Expr::Call { callee, args, new }))
    }

    /// A macro prints for itself, so its result is clean. Twig includes by a function too.
    fn macro_call(&mut self, start: u32, name: &str) -> Option<ExprId> {
        let name = match name {
            "include" => "<include>".to_owned(),
            _ => format!("{MACRO}{name}"),
        };
        let callee = self.b.name(self.since(start), name.as_str());
        let (args, new) = (self.arguments()?.into(), false);
        let call = self.add(start, Expr::Call { callee, args, new });
        let clean = self.unknown(start);
        let effects = [crate::syntax::ir::Stmt::Eval(call)];
        Some(self.add(start, Expr::Sequence(effects.into(), clean)))
    }

    /// After the `(`.
    pub fn arguments(&mut self) -> Option<Vec<Arg>> {
        let mut args = Vec::new();
        while !self.eat(")") {
            let kind = match self.rest.trim_start().starts_with("*{") {
                false if self.eat("**") => ArgKind::SpreadNamed,
                false if self.eat_any("* ...").is_some() => ArgKind::Spread,
                _ => (self.target()).map_or(ArgKind::Positional, |(name, _)| ArgKind::Named(name)),
            };
            let value = self.expression()?.value;
            args.push(Arg { kind, value });
            self.eat(",");
        }
        Some(args)
    }

    /// After the `(`. A filter's arguments seldom matter, and may be functions, which are not read.
    fn first_argument(&mut self) -> Option<Option<ExprId>> {
        let before = (self.rest, self.depth);
        if let Some(arguments) = self.arguments() {
            return Some(arguments.first().map(|argument| argument.value));
        }
        (self.rest, self.depth) = before;
        self.skip_brackets().map(|()| None)
    }

    /// Skips past the bracket that closes the one just consumed.
    fn skip_brackets(&mut self) -> Option<()> {
        self.rest = &self.rest[find_outside(self.rest, b")]}")? + 1..];
        Some(())
    }

    fn primary(&mut self) -> Option<Term> {
        let start = self.start();
        if self.syntax == Syntax::Sigils
            && !self.rest.trim_start().starts_with("${")
            && self.eat("$")
        {
            self.eat("!");
        }
        let Some(sign) = self.eat_any("( ${ *{ #{ @{ ~{ [ { \" ' ` | - # @") else {
            return self.name(start);
        };
        Some(
            match sign {
                "(" | "${" => {
                    let inner = self.expression()?;
                    // A tuple: `"%s %s" % (a, b)`.
                    if sign == "(" && self.eat(",") {
                        let rest = self.arguments()?.into_iter().map(|item| item.value);
                        let items: Vec<_> = std::iter::once(inner.value).chain(rest).collect();
                        return Some(self.b.list(self.since(start), items).into());
                    }
                    self.expect(if sign == "(" { ")" } else { "}" })?;
                    return Some(inner);
                }
                "*{" => {
                    let subject = self.b.name(self.since(start), SUBJECT);
                    let (path, rest) = self.rest.split_once('}')?;
                    self.rest = rest;
                    fields(self.b, self.since(start), subject, path)
                }
                "#{" | "@{" | "~{" => self.skip_brackets().map(|()| self.unknown(start))?,
                "[" => self.collection(start, "]")?,
                "{" => self.collection(start, "}")?,
                "\"" | "'" => {
                    let quote = self
                        .rest
                        .match_indices(sign)
                        .find(|(at, _)| !self.rest[..*at].ends_with('\\'));
                    let (text, rest) = self.rest.split_at(quote?.0);
                    self.rest = &rest[1..];
                    self.b.string(self.since(start), &Builder::unescape(text))
                }
                "`" | "|" => {
                    let (text, rest) = self.rest.split_once(sign)?;
                    let span = span_in(self.rest, text);
                    let from = self.end - self.rest.len() as u32;
                    self.rest = rest;
                    let span = Span {
                        start: from,
                        end: from + span.end,
                    };
                    let mut inner = Reader::new(self.b, self.declared, self.syntax, span);
                    inner.depth = self.depth;
                    inner.interpolated()?
                }
                // A negative number, or one of the engine's own objects.
                _ => self.word().map(|_| self.unknown(start))?,
            }
            .into(),
        )
    }

    /// Text with `${a}` in it, up to the end.
    pub fn interpolated(&mut self) -> Option<ExprId> {
        let (start, mut parts) = (self.start(), Vec::new());
        while let Some((text, rest)) = self.rest.split_once("${") {
            parts.extend((!text.is_empty()).then(|| self.b.string(self.since(start), text)));
            self.rest = rest;
            parts.push(self.expression()?.value);
            self.expect("}")?;
        }
        let text = std::mem::take(&mut self.rest);
        parts.extend((!text.is_empty()).then(|| self.b.string(self.since(start), text)));
        Some(match parts[..] {
            [only] => only,
            _ => self.add(start, Expr::Concat(parts.into())),
        })
    }

    fn collection(&mut self, start: u32, close: &str) -> Option<ExprId> {
        let mut entries = Vec::new();
        while !self.eat(close) {
            let first = self.expression()?.value;
            let key = match self.b.module[first] {
                Expr::Name(name) => self.b.string(self.since(start), &name),
                _ => first,
            };
            entries.push(match close {
                "]" => Entry::Item(first),
                _ if self.eat(":") => Entry::Pair(key, self.expression()?.value),
                _ => Entry::Pair(key, first),
            });
            self.eat(",");
        }
        let entries = entries.into();
        Some(self.add(
            start,
            if close == "]" {
                Expr::List(entries)
            } else {
                Expr::Map(entries)
            },
        ))
    }

    fn name(&mut self, start: u32) -> Option<Term> {
        let mut word = self.word()?;
        // JSP's `fn:escapeXml(a)`, and the scope before an attribute's name.
        if let Some((_, rest)) = self.rest.strip_prefix(':').map(first_word)
            && self.syntax == Syntax::Plain
            && rest.starts_with('(')
        {
            self.rest = rest;
        } else if is_among(word, "requestScope pageScope") && self.eat(".") {
            word = self.word()?;
        }
        let at = self.since(start);
        let value = match word {
            _ if self.rest.starts_with('(') && self.eat("(") => self.macro_call(start, word)?,
            _ if word.starts_with(|c: char| c.is_ascii_digit()) => self.b.integer(at),
            "true" | "True" => self.b.constant(at, Literal::Bool(true)),
            "false" | "False" => self.b.constant(at, Literal::Bool(false)),
            "null" | "none" | "None" | "undefined" => self.b.constant(at, Literal::Null),
            _ => {
                let name = Symbol::new(word);
                let is_marked = self.declared.marked.contains(&name);
                return Some(Term {
                    marked: is_marked.then(|| (self.b.name(at, marked_part(name)), "safe")),
                    value: self.b.name(at, name),
                });
            }
        };
        Some(value.into())
    }
}

/// A template's `a.b` is a key as well as a field.
fn field(b: &mut Builder<'_>, at: Span, object: ExprId, name: &str) -> ExprId {
    if is_among(name, "length size count") {
        return b.number(at);
    }
    let key = match name.parse() {
        Ok(position) => b.constant(at, Literal::Int(position)),
        Err(_) => b.string(at, name),
    };
    b.add(at, Expr::Index(object, key))
}

/// Follows `a.b.c` from `object`. Anything but such a path is unknown.
pub(super) fn fields(b: &mut Builder<'_>, at: Span, object: ExprId, path: &str) -> ExprId {
    let mut names = path
        .trim()
        .split(['.', '/'])
        .filter(|name| !name.is_empty());
    let step = |object, name: &str| {
        let is_name = name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-".contains(c));
        is_name.then(|| field(b, at, object, name))
    };
    names
        .try_fold(object, step)
        .unwrap_or_else(|| b.unknown(at))
}
