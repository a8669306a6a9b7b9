//! How much patches may add. A copy, an alias or a wide target multiplies a small patch.

use serde_json::Value;

/// What each value counts as beside its text. It is about what a value takes in memory.
const BYTES_PER_VALUE: usize = 64;
/// The API server refuses a larger request.
const MAX_PER_OBJECT: usize = 3 << 20;
const MAX_IN_ALL: usize = 32 << 20;

/// The size of a tree of values.
#[derive(Clone, Copy, Default)]
pub(crate) struct Size {
    pub values: usize,
    pub depth: usize,
    bytes: usize,
}

impl Size {
    pub fn of(value: &Value) -> Self {
        let add = |sum: Self, (key, child): (&str, &Value)| {
            let child = Self::of(child);
            Self {
                values: sum.values + child.values,
                depth: sum.depth.max(child.depth + 1),
                bytes: sum.bytes + key.len() + child.bytes,
            }
        };
        let own = Self { values: 1, depth: 0, bytes: BYTES_PER_VALUE + value.as_str().map_or(0, str::len) };
        match value {
            Value::Array(list) => list.iter().map(|item| ("", item)).fold(own, add),
            Value::Object(map) => map.iter().map(|(key, child)| (key.as_str(), child)).fold(own, add),
            _ => own,
        }
    }
}

/// The bytes that patches have added so far.
pub(crate) struct Growth<'a> {
    pub of_object: &'a mut usize,
    pub in_all: &'a mut usize,
}

impl Growth<'_> {
    pub fn add(&mut self, size: Size) -> Result<(), String> {
        for (added, limit, to) in
            [(&mut *self.of_object, MAX_PER_OBJECT, "one object"), (&mut *self.in_all, MAX_IN_ALL, "all objects")]
        {
            *added += size.bytes;
            if *added > limit {
                return Err(format!("the patches add more than the limit of {} MiB to {to}", limit >> 20));
            }
        }
        Ok(())
    }
}
