//! `--flag=true` and `--flag=false` on a flag that takes no value, which programs written in Go accept.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{ArgMatches, Command};

/// Parses the arguments. It exits on a mistake in them, and after printing help.
pub fn parse(mut command: Command, mut arguments: Vec<OsString>) -> ArgMatches {
    loop {
        match command.try_get_matches_from_mut(&arguments) {
            Ok(matches) => return matches,
            Err(error) => mend(&error, &mut arguments).unwrap_or_else(|| error.exit()),
        }
    }
}

fn mend(error: &clap::Error, arguments: &mut Vec<OsString>) -> Option<()> {
    let value = error.get(ContextKind::InvalidValue).filter(|_| error.kind() == ErrorKind::TooManyValues)?.to_string();
    let flag = error.get(ContextKind::InvalidArg)?.to_string();
    let index = arguments.iter().position(|argument| *argument == *format!("{flag}={value}"))?;
    if value.to_lowercase().parse().ok()? {
        arguments[index] = flag.into();
    } else {
        arguments.remove(index);
    }
    Some(())
}
