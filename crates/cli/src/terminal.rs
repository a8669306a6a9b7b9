//! Results go to standard output, and everything else to standard error.

use std::io::{self, IsTerminal, Write};

/// Writes to standard output. A closed pipe is no failure, because a reader such as `head` may stop early.
pub fn print(text: &str) -> io::Result<()> {
    let mut output = io::stdout().lock();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

/// Shows what is being waited for, if a person is watching.
pub fn progress(message: &str) {
    if io::stderr().is_terminal() {
        say(Colour::Cyan, "◎", message);
    }
}

/// Asks before something is destroyed. A missing answer counts as no.
pub fn confirm(question: &str, is_agreed: bool) -> anyhow::Result<()> {
    let mut answer = String::new();
    if !is_agreed {
        write!(io::stderr(), "{question} [y/N] ")?;
        io::stdin().read_line(&mut answer)?;
    }
    anyhow::ensure!(
        is_agreed || matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"),
        "nothing was changed; pass --yes to go ahead without being asked"
    );
    Ok(())
}

/// Columns as kubectl prints them. The first row is the heading.
pub fn table(rows: &[impl AsRef<[String]>]) -> String {
    let rows = Vec::from_iter(rows.iter().map(AsRef::as_ref));
    let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or(0);
    let widths = Vec::from_iter((0..rows.first().map_or(0, |row| row.len())).map(width));
    let line = |row: &[String]| {
        row.iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{:width$}   ", cell.replace('\n', " ")))
            .collect::<String>()
    };
    rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").collect()
}

pub fn done(message: &str) {
    say(Colour::Green, "✔", message);
}

pub fn warning(message: &str) {
    say(Colour::Yellow, "warning:", message);
}

pub fn error(message: &str) {
    say(Colour::Red, "error:", message);
}

#[derive(Clone, Copy)]
pub enum Colour {
    Red = 31,
    Green = 32,
    Yellow = 33,
    Cyan = 36,
}

/// Colours text that is written to standard output.
pub fn paint(colour: Colour, text: &str) -> String {
    paint_for(&io::stdout(), colour, text)
}

fn paint_for(stream: &impl IsTerminal, colour: Colour, text: &str) -> String {
    let is_coloured = stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    if is_coloured { format!("\x1b[{}m{text}\x1b[0m", colour as u8) } else { text.into() }
}

fn say(colour: Colour, mark: &str, message: &str) {
    let mark = paint_for(&io::stderr(), colour, mark);
    // A failure to write to standard error is ignored, because it could not be reported anywhere.
    let _ = writeln!(io::stderr(), "{mark} {message}");
}
