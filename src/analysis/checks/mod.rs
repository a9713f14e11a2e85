//! The checks that judge more than one flow or call: what a weak algorithm protects, which routes
//! lack authentication, which patterns backtrack.

pub mod backtracking;
pub mod credentials;
pub mod protections;
pub mod purpose;
pub mod siblings;
