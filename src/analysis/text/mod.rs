//! analysis/text
