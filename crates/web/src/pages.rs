//! The pages. maud escapes every text that is put into them.

pub mod assets;
mod drawing;
pub mod home;
mod layout;
pub mod lists;
pub mod logs;
pub mod notice;
pub mod object;
mod parts;
mod state;
pub mod workload;
