//! Recording the calls of chosen functions, and marking their results so that they can be followed.

use super::Evaluator;
use crate::analysis::domain::call::Call;
use crate::analysis::domain::events::ObservedCall;
use crate::analysis::domain::origin::Origin;
use crate::analysis::domain::taint::hash;
use crate::analysis::domain::value::{Closure, Value};
use crate::analysis::specs::SourceKind;

impl<'a> Evaluator<'a> {
    /// `result` is what the call gave. It comes back marked if the plan observes this function.
    pub(super) fn observe(
        &mut self,
        closure: &Closure<'a>,
        call: &Call<'a>,
        result: Value<'a>,
    ) -> Value<'a> {
        let function = closure.key();
        if !self.pass.plan.observed.contains(&function) || closure.site().contains(call.site) {
            return result;
        }
        if self.is_reviewing() {
            let arguments = self.bind_arguments(closure, call);
            self.pass.events.observed.push(ObservedCall {
                function,
                site: call.site,
                arguments,
            });
        }
        if !result.constants.is_empty() {
            return result;
        }
        let (name, source) = (closure.function().name, closure.site());
        let marker = Origin::new(SourceKind::Remote, name, hash(function), source, None);
        result.edit(|data| data.add_taints([marker.into()]))
    }
}
