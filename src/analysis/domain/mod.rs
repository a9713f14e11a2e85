//! What the analysis knows of values and paths, and the events that it reports. Nothing here runs
//! code or judges a flaw.

pub mod call;
pub mod constraints;
mod cow_map;
pub mod doubt;
pub mod events;
mod joining;
pub mod origin;
pub mod regex;
pub mod safety;
pub mod state;
pub mod stores;
pub mod strings;
pub mod summary;
pub mod taint;
pub mod target;
pub mod trace;
pub mod value;
