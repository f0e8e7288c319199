//! All that the command line prints. Every line passes through here, and so is made inert for a terminal.

mod inert;
pub(crate) mod layout;

use std::fmt::Display;
use std::io::{
    ErrorKind, IsTerminal, Write, {self},
};
use std::ops::ControlFlow;

use anyhow::{Context, Result};

use crate::api::Answer;

/// Prints a line of the answer. A reader that has gone, as `head` does, is no error.
pub fn say(text: impl Display) -> Result<()> {
    say_while_read(text).map(drop)
}

/// Like [`say`], for output that only its reader's going can end.
pub(crate) fn say_while_read(text: impl Display) -> Result<ControlFlow<()>> {
    match write_line(io::stdout(), text) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(ControlFlow::Break(())),
        written => written.map(ControlFlow::Continue).context("cannot write to standard output"),
    }
}

/// Indented on a terminal, and otherwise exact and on one line.
pub fn say_json(answer: &Answer) -> Result<()> {
    if io::stdout().is_terminal() { say(format_args!("{:#}", answer.to_value())) } else { say(answer) }
}

/// Byte for byte, unless a terminal would obey them.
pub fn say_exactly(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout();
    if stdout.is_terminal() {
        let text = String::from_utf8_lossy(bytes);
        return say(text.strip_suffix('\n').unwrap_or(&text));
    }
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Tells the person something that is not part of the answer.
pub fn note(text: impl Display) {
    write_line(io::stderr(), text).ok();
}

fn write_line(mut to: impl Write, text: impl Display) -> io::Result<()> {
    to.write_all(inert::lines(&format!("{text}\n")).as_bytes())
}
