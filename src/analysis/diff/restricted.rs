//! Flaws that only some requests reach. Each is a question, since a restriction may be all that it needs.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::access;
use crate::analysis::domain::origin::Derivation;
use crate::analysis::index::{Side, Unit};
use crate::analysis::rules::{Flow, Verdict};
use crate::analysis::specs::{Class, SourceKind};
use crate::syntax::ir::{FuncId, Symbol};

const FOR_ADMINISTRATORS: &str =
    "Whether an administrator may choose this freely: the handler's check admits nobody else.";
const CONSTRAINED: &str =
    "Whether the constraint that its routes put on this parameter admits a harmful value.";

/// `flows` come from running `unit`, in which `handlers` answer requests.
pub fn ask_about<'a>(
    side: Side<'a>,
    unit: &'a Unit,
    handlers: &FxHashSet<FuncId>,
    flows: &mut [Flow<'a>],
) {
    let is_due = |flow: &Flow<'_>| {
        flow.verdict == Verdict::Flaw && flow.taint.origin.kind == SourceKind::Remote
    };
    let ends = |flow: &Flow<'_>| {
        let (source, sink) = (flow.taint.origin.source, flow.sink);
        (
            source.unit.id,
            source.span,
            sink.unit.id,
            sink.span,
            flow.class,
        )
    };
    let (mut for_administrators, mut constrained) = (FxHashMap::default(), FxHashMap::default());
    // A helper that reads the request is also run by itself, and goes by the handlers that call it.
    let mut links = FxHashMap::<_, Option<&'static str>>::default();
    for flow in flows.iter().filter(|flow| is_due(flow)) {
        let Some((home, id)) = handler_of(unit, handlers, flow) else {
            continue;
        };
        // Choosing a folder or a server is an administrator's job. Writing SQL or markup is not.
        let is_setting = matches!(flow.class, Class::Path | Class::Ssrf)
            && *(for_administrators.entry((home.id, id)))
                .or_insert_with(|| access::is_for_administrators(side, home, id));
        let is_constrained = |key: Symbol| {
            *(constrained.entry((home.id, id, key)))
                .or_insert_with(|| access::is_constrained(side, home, id, &key))
        };
        let link = match is_setting {
            true => Some(FOR_ADMINISTRATORS),
            false => (home.conventions().routes_by_name && keys_of(flow).any(is_constrained))
                .then_some(CONSTRAINED),
        };
        let agreed = links.entry(ends(flow)).or_insert(link);
        *agreed = agreed.and(link);
    }
    for flow in flows.iter_mut().filter(|flow| is_due(flow)) {
        if let Some(&Some(link)) = links.get(&ends(flow)) {
            flow.depend_on(link);
        }
    }
}

/// The handler that was being run. One in another file was registered by this one.
fn handler_of<'a>(
    unit: &'a Unit,
    handlers: &FxHashSet<FuncId>,
    flow: &Flow<'a>,
) -> Option<(&'a Unit, FuncId)> {
    let (home, id) = flow.entry?;
    match home == unit.id {
        true => handlers.contains(&id).then_some((unit, id)),
        false => Some((flow.taint.origin.source.unit, id)).filter(|(source, _)| source.id == home),
    }
}

/// The keys that the input was read by, as in `params[:name]`.
fn keys_of<'f>(flow: &'f Flow<'_>) -> impl Iterator<Item = Symbol> + 'f {
    flow.taint
        .origin
        .lineage()
        .filter_map(|origin| match origin.step {
            Derivation::Member(name) => Some(name),
            _ => None,
        })
}
