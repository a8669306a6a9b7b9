//! The limits on one render, and the faults that end it.

use std::cell::Cell;

/// A step is about the work of evaluating one argument.
const MAX_STEPS: usize = 20_000_000;
/// This many bytes can be copied or scanned in one step.
const BYTES_PER_STEP: usize = 16;
const MAX_VALUE_SIZE: usize = 16 << 20;
/// Freed memory is not given back, so this also bounds the memory in use.
const MAX_ALLOCATION: usize = 256 << 20;
const MAX_OUTPUT: usize = 64 << 20;
/// How deeply blocks and parentheses may nest in a template's text.
pub const MAX_SYNTAX_DEPTH: usize = 100;
/// How deeply template calls, blocks and parentheses together may nest while running.
pub const MAX_CALL_DEPTH: usize = 300;
/// How deeply a value may nest when it is printed, compared, decoded or stored with `set`.
const MAX_VALUE_DEPTH: usize = 200;

/// Why an operation failed. Some functions hide an invalid argument, but none may hide a limit.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Invalid(String),
    #[error("the limit of {MAX_STEPS} steps is exceeded")]
    Steps,
    #[error("the limit of {} MiB on the size of a value is exceeded", MAX_VALUE_SIZE >> 20)]
    ValueSize,
    #[error("the limit of {} MiB on total allocation is exceeded", MAX_ALLOCATION >> 20)]
    Allocation,
    #[error("the limit of {} MiB on total output is exceeded", MAX_OUTPUT >> 20)]
    Output,
    #[error("the limit of {MAX_SYNTAX_DEPTH} on the nesting depth of blocks and parentheses is exceeded")]
    SyntaxDepth,
    #[error("the limit of {MAX_CALL_DEPTH} on the nesting depth of template calls and blocks is exceeded")]
    CallDepth,
    #[error("the limit of {MAX_VALUE_DEPTH} on the nesting depth of a value is exceeded")]
    ValueDepth,
    #[error("the limit on the size of a regular expression is exceeded")]
    RegexSize,
}

pub type Result<T> = std::result::Result<T, Fault>;

pub fn invalid<T>(message: impl Into<String>) -> Result<T> {
    Err(Fault::Invalid(message.into()))
}

/// What is left for the rest of a render.
pub struct Budget {
    steps: Cell<usize>,
    allocation: Cell<usize>,
    output: Cell<usize>,
    pub value_size: usize,
    value_depth: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            steps: MAX_STEPS.into(),
            allocation: MAX_ALLOCATION.into(),
            output: MAX_OUTPUT.into(),
            value_size: MAX_VALUE_SIZE,
            value_depth: MAX_VALUE_DEPTH,
        }
    }
}

impl Budget {
    pub fn unlimited() -> Self {
        let all = usize::MAX;
        Self { steps: all.into(), allocation: all.into(), output: all.into(), value_size: all, value_depth: all }
    }

    pub fn step(&self, count: usize) -> Result<()> {
        spend(&self.steps, count, || Fault::Steps)
    }

    /// Charges for copying or searching bytes.
    pub fn scan(&self, bytes: usize) -> Result<()> {
        self.step(bytes / BYTES_PER_STEP)
    }

    /// Charges for looking at text one character at a time.
    pub fn decode(&self, bytes: usize) -> Result<()> {
        self.step(bytes / 4)
    }

    /// Charges for visiting one part of a value.
    pub fn visit(&self, depth: usize) -> Result<()> {
        if depth > self.value_depth { Err(Fault::ValueDepth) } else { self.step(1) }
    }

    /// Fails if no value of this size may be made. It charges nothing.
    pub fn admit(&self, bytes: usize) -> Result<()> {
        if bytes > self.value_size { Err(Fault::ValueSize) } else { Ok(()) }
    }

    /// Charges for making one value.
    pub fn allocate(&self, bytes: usize) -> Result<()> {
        self.admit(bytes)?;
        spend(&self.allocation, bytes, || Fault::Allocation)?;
        self.scan(bytes)
    }

    pub fn output(&self, bytes: usize) -> Result<()> {
        spend(&self.output, bytes, || Fault::Output)
    }
}

fn spend(left: &Cell<usize>, amount: usize, fault: impl FnOnce() -> Fault) -> Result<()> {
    left.set(left.get().checked_sub(amount).ok_or_else(fault)?);
    Ok(())
}
