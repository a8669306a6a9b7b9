//! Results go to standard output, and everything else to standard error.

use std::io::{self, IsTerminal, Write};

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: &str) -> io::Result<()> {
    let mut output = io::stdout().lock();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

pub fn done(message: &str) {
    say(32, "✔", message);
}

pub fn warning(message: &str) {
    say(33, "warning:", message);
}

pub fn error(message: &str) {
    say(31, "error:", message);
}

fn say(colour: u8, mark: &str, message: &str) {
    let is_coloured = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mark = if is_coloured { format!("\x1b[{colour}m{mark}\x1b[0m") } else { mark.into() };
    // There is nowhere left to report that reporting failed.
    let _ = writeln!(io::stderr(), "{mark} {message}");
}
