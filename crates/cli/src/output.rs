//! The formats of `-o`.

use clap::ValueEnum;
use flux_operator_manifest::yaml;
use serde_json::Value;

use crate::terminal;

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Yaml,
    Json,
}

impl Format {
    pub fn print(self, value: &Value) -> anyhow::Result<()> {
        Ok(terminal::print(&match self {
            Self::Yaml => yaml::print(value)?,
            Self::Json => format!("{value:#}\n"),
        })?)
    }
}
