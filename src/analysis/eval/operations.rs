//! The operations that the engine works out itself, whatever each language calls them.

mod render;

use super::{Activation, Evaluator};
use crate::analysis::domain::call::{Argument, Call};
use crate::analysis::domain::events::{Search, UseKind};
use crate::analysis::domain::strings;
use crate::analysis::domain::value::{Kind, Target, Value};
use crate::analysis::index::Site;
use crate::analysis::limits::Limit;
use crate::analysis::rules::guards;
use crate::analysis::specs::{Guess, Op, Operation};
use crate::syntax::{folders_above, join_path};
use crate::words::is_among;

impl<'a> Evaluator<'a> {
    /// `None` when the row does not fit the call after all.
    pub(super) fn apply_operation(
        &mut self,
        row: &Operation,
        call: &Call<'a>,
    ) -> Option<Value<'a>> {
        let mut operands: Vec<Argument<'a>> = call.operands().cloned().collect();
        if !row.args.is_empty() {
            operands.clear();
            for (position, slot) in row.args.iter().enumerate() {
                let picked = self.pick(slot, call);
                let is_needed = picked.is_empty()
                    && position + 1 < row.args.len()
                    && !matches!(row.op, Op::Slice | Op::Get | Op::Regex | Op::Expose);
                operands.extend(if is_needed {
                    vec![Argument::of(Value::unknown(), None)]
                } else {
                    picked
                });
            }
        }
        if call.is_guess && !fits_unknown_receiver(row.op, call) {
            return None;
        }
        // A slot that a row picks by name is not a variable of that name.
        if matches!(row.op, Op::Render | Op::Expose) && !row.args.is_empty() {
            operands.iter_mut().for_each(|operand| operand.name = None);
        }
        match row.op {
            Op::Render => return Some(self.render(row, &operands, call)),
            Op::Expose => return Some(self.expose(&operands, call)),
            Op::Locals => return Some(self.locals()),
            Op::Unpack => return Some(self.unpack(&operands.first()?.value)),
            _ => {}
        }
        let prints = matches!(
            row.op,
            Op::Text | Op::Concat | Op::Append | Op::Format | Op::FormatBraces
        );
        for operand in operands.iter_mut().filter(|_| prints) {
            operand.value = self.printed(operand.value.clone(), call.site);
        }
        let joins_path = matches!(row.op, Op::JoinPath | Op::ResolvePath);
        for operand in operands
            .iter_mut()
            .filter(|operand| joins_path && operand.is_spread)
        {
            operand.value = strings::as_segments(&operand.value);
        }
        let values: Vec<_> = operands
            .iter()
            .map(|operand| operand.value.clone())
            .collect();
        let result = match self.text_operation(row.op, &values, call) {
            Some(result) => result,
            None => self
                .other_operation(row.op, &operands, call)
                .or_else(|| self.collection_operation(row.op, &operands, call))?,
        };
        for target in row
            .to
            .iter()
            .flat_map(|slot| self.pick(slot, call))
            .collect::<Vec<_>>()
        {
            let appended = if target.value.kind == Kind::Unknown && target.value.types.is_empty() {
                result.clone()
            } else {
                strings::appended(&target.value, std::slice::from_ref(&result))
            };
            self.write_to(&target, appended);
        }
        Some(result)
    }

    fn text_operation(
        &mut self,
        op: Op,
        values: &[Value<'a>],
        call: &Call<'a>,
    ) -> Option<Value<'a>> {
        let site = call.site;
        let built = match (op, values) {
            (Op::Text, []) => return Some(Value::string("")),
            (Op::Text, [value, ..]) => return Some(strings::concat(std::slice::from_ref(value))),
            (Op::Lower, [value, ..]) => return Some(strings::mapped(value, str::to_lowercase)),
            (Op::Upper, [value, ..]) => return Some(strings::mapped(value, str::to_uppercase)),
            (Op::Trim, [value]) => {
                return Some(strings::mapped(value, |text| text.trim().to_owned()));
            }
            (Op::Trim, [value, characters, ..]) => {
                return Some(strings::trimmed(value, characters, call));
            }
            (Op::Slice, [value, bounds @ ..]) if value.kind != Kind::List => {
                return Some(strings::slice(value, bounds, call));
            }
            (Op::CharAt, [value, position, ..]) => {
                return Some(strings::char_at(value, position, site));
            }
            (Op::Split, [value, rest @ ..]) => return Some(strings::split(value, rest, call)),
            (Op::Parent, [path, ..]) => return Some(strings::parent(path, call)),
            (Op::Replace | Op::ReplacePattern, [value, from, to, ..]) => {
                return Some(self.replace(op, [value, from, to], call));
            }
            (Op::Concat, _) if values.first().is_some_and(|first| first.kind == Kind::List) => {
                return Some(self.merged(Kind::List, values, site));
            }
            (Op::Concat, _) => strings::concat(values),
            (Op::Format, [template, values @ ..]) => {
                strings::format(template, values, strings::Placeholders::Percent)
            }
            (Op::FormatBraces, [template, ..]) => {
                strings::format_named(template, call, &values[1..])
            }
            (Op::Join, [separator, parts @ ..]) => strings::join(separator, parts),
            (Op::JoinPath | Op::ResolvePath, _) => {
                strings::join_path(values, op == Op::ResolvePath)
            }
            (Op::ResolveUrl, [base, reference, ..]) => strings::resolve_url(base, reference),
            _ => return None,
        };
        Some(self.built(built, site))
    }

    fn other_operation(
        &mut self,
        op: Op,
        operands: &[Argument<'a>],
        call: &Call<'a>,
    ) -> Option<Value<'a>> {
        let site = call.site;
        let first = &operands.first()?.value;
        let second = operands.get(1).map(|operand| &operand.value);
        let rest = || operands[1..].iter().map(|operand| operand.value.clone());
        let search = match op {
            Op::StartsWith => Some(Search::Prefix),
            Op::EndsWith => Some(Search::Suffix),
            Op::Contains => Some(Search::Part),
            _ => None,
        };
        if let Some((search, sought)) = search.zip(second) {
            self.note_shape(
                UseKind::Search(search),
                site,
                call.name,
                &[first.clone(), sought.clone()],
            );
        }
        Some(match op {
            Op::Same | Op::Bind => first.clone(),
            Op::Instance => match first.targets.first() {
                Some(&Target::Class(class)) => self.instance(class),
                _ => first.clone(),
            },
            Op::Append => {
                let parts: Vec<_> = rest().map(|part| self.state.resolved(&part)).collect();
                let appended = self.built(strings::appended(first, &parts), site);
                self.write_to(&operands[0], appended)
            }
            Op::Length => first.as_str().map_or_else(
                || Value::of_kind(Kind::Number),
                |text| Value::number(text.chars().count() as i64),
            ),
            Op::IsEmpty if first.kind == Kind::List || first.kind == Kind::Map => {
                Value::of_kind(Kind::Boolean)
            }
            Op::IsEmpty => guards::not(&first.with(|data| data.truth = None), site),
            Op::Equals => guards::equals(first, second?, site),
            Op::Contains => guards::contains(&self.state.latest(first), second?, site),
            Op::ContainsAny => guards::contains_any(first, second?, site),
            Op::IndexOf => guards::position_of(&self.state.latest(first), second?, site),
            Op::StartsWith => guards::starts_with(first, second?, site),
            Op::IsAbsolute => guards::starts_with(first, &Value::string("/"), site),
            Op::EndsWith => guards::ends_with(first, second?, site),
            Op::Regex => self.regex(
                first,
                second.and_then(|flags| flags.as_str()).unwrap_or_default(),
                site,
            ),
            Op::MatchesWhole | Op::MatchesStart | Op::MatchesPart => {
                self.matches(op, first, second?, call)
            }
            Op::Conform => second?.with(|data| {
                data.id = 0;
                first
                    .cells
                    .iter()
                    .filter(|(_, field)| field.kind == Kind::Number)
                    .for_each(|(key, _)| data.set(key.clone(), Value::of_kind(Kind::Number)));
            }),
            Op::Subset => self.is_subset(first, second?, site),
            Op::Member => self.computed_member(first, second?, site),
            Op::Call => {
                let args = rest().map(|value| Argument::of(value, None)).collect();
                self.call_operand(first, args, call)
            }
            Op::Apply => {
                let args = operands.get(1).map(|list| self.spread(list, site));
                self.call_operand(first, args.unwrap_or_default(), call)
            }
            Op::Listen => self.listen(&operands[0], second?, &operands.get(2)?.value),
            Op::Emit => self.emit(first, second?, &operands[2..], call),
            Op::WithSetter => self.with_setter(first),
            Op::Include => self.include(first, site),
            _ => return None,
        })
    }

    /// Runs another file's top-level code in the current scope.
    fn include(&mut self, path: &Value<'a>, site: Site<'a>) -> Value<'a> {
        let start = self.state.clone();
        let mut results = Vec::new();
        let may_include = self.is_reviewing()
            && self.stack.len() <= 1
            && Limit::Includes.has_room(self.pass.include_depth);
        for path in path
            .constants
            .iter()
            .filter(|_| may_include)
            .filter_map(strings::text_of)
        {
            let mut candidates = folders_above(&site.unit.path).filter_map(|folder| {
                join_path(if path.starts_with('/') { "" } else { folder }, &path)
            });
            let Some(unit) = candidates
                .find_map(|path| self.load(&path))
                .filter(|unit| *unit != site.unit)
            else {
                continue;
            };
            let ends = std::mem::replace(&mut self.state, start.clone());
            Limit::IncludedFiles.extend(&mut self.pass.included, &[unit]);
            self.pass.include_depth += 1;
            let (_, included) = self.within(Activation::new(unit, self.at.frame), |this| {
                this.run_block(&unit.module.body)
            });
            self.pass.include_depth -= 1;
            self.state.join(included.returned.0);
            if !results.is_empty() {
                self.state.join(ends);
            }
            results.push(included.returned.1);
        }
        // A file that always exits is more likely misread than meant to.
        if self.state.dead {
            self.state = start;
        }
        Value::join_all(results).unwrap_or_default()
    }
}

/// Whether a method of an object of unknown type is likely to be the built-in one of that name.
fn fits_unknown_receiver(op: Op, call: &Call<'_>) -> bool {
    let is_input = call
        .object()
        .is_some_and(|object| !object.value.taints.is_empty());
    let takes_function = call
        .args
        .iter()
        .any(|arg| matches!(arg.value.targets.first(), Some(Target::Function(_))));
    match op {
        Op::Push | Op::Append => is_input || Guess::Appender.fits(&call.name),
        Op::Insert | Op::Extend | Op::Put | Op::Remove | Op::Clear | Op::Merge | Op::IndexOf
            if !is_among(&call.name, "indexOf") =>
        {
            is_input
        }
        Op::Replace | Op::ReplacePattern => true,
        _ => !takes_function,
    }
}
