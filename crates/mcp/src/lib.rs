//! A Model Context Protocol server on standard input and output. It translates tool calls into
//! operations, which run with the rights of the caller's kubeconfig.

mod actions;
mod answer;
mod arguments;
mod contexts;
mod diagnose;
mod logs;
mod objects;
mod options;
mod server;
mod tools;
mod versions;

pub use options::Options;
pub use server::serve;
