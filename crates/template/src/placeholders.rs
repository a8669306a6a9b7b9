//! Words that are printed in place of strangers' text, until the YAML around them has been read.

use serde_json::Value;

pub struct Placeholders {
    /// It is random, so that no input can spell a placeholder.
    mark: String,
    texts: Vec<String>,
}

impl Placeholders {
    pub fn new() -> Self {
        Self { mark: format!("Z{:016x}Z", fastrand::u64(..)), texts: Vec::new() }
    }

    pub fn add(&mut self, text: String) -> String {
        self.texts.push(text);
        format!("{0}{1}{0}", self.mark, self.texts.len() - 1)
    }

    pub fn restore(&self, value: &mut Value) {
        match value {
            _ if self.texts.is_empty() => {}
            Value::String(text) => *text = self.restored(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.restore(item)),
            Value::Object(fields) => {
                *fields = std::mem::take(fields).into_iter().map(|(key, field)| (self.restored(&key), field)).collect();
                fields.values_mut().for_each(|field| self.restore(field));
            }
            _ => {}
        }
    }

    fn restored(&self, text: &str) -> String {
        let original = |number: &str| self.texts.get(number.parse::<usize>().ok()?).map(String::as_str);
        let parts = text.split(&self.mark).enumerate();
        parts.map(|(index, part)| original(part).filter(|_| index % 2 == 1).unwrap_or(part)).collect()
    }
}
