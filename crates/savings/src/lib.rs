//! The ledger of what rewriting tool results has saved.
//!
//! It is not for other programs: any release may change it.

pub mod ledger;
