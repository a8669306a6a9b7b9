//! A root cause, and what follows from it.

use flux_operator_manifest::ObjectId;
use flux_operator_manifest::text::truncate;
use flux_operator_manifest::url::without_credentials;
use jiff::Timestamp;
use serde::ser::{Serialize, SerializeStruct, Serializer};

/// What stands between a condition's own message and the root cause that the operator has added.
pub const CAUSE: &str = "\nRoot cause: ";
const MAX_TEXT: usize = 2000;

/// An object's identity, as a finding writes it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ref(pub ObjectId);

impl Serialize for Ref {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (ObjectId { group, kind, namespace, name }, mut fields) = (&self.0, serializer.serialize_struct("Ref", 4)?);
        [("group", group), ("kind", kind), ("namespace", namespace), ("name", name)]
            .into_iter()
            .try_for_each(|(key, value)| fields.serialize_field(key, value))?;
        fields.end()
    }
}

/// An object that a cause keeps from becoming ready, or from getting changes.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Blocked {
    /// The object.
    #[serde(flatten)]
    pub id: Ref,
    /// The object that it waits for: the cause, or one that comes earlier in the list.
    pub via: Ref,
}

/// One root cause.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The object to mend.
    pub cause: Ref,
    /// What is wrong, as a stable CamelCase word.
    pub reason: String,
    /// What is wrong, in a plain sentence.
    pub message: String,
    /// What the cluster itself says.
    pub evidence: Vec<String>,
    /// When it began, if the cluster says.
    pub since: Option<Timestamp>,
    /// What to do. It ends in [`Self::commands`].
    pub fix: String,
    /// The commands of the fix.
    pub commands: Vec<String>,
    /// What it blocks, the nearest first. In a very large outage the list is cut.
    pub blocks: Vec<Blocked>,
    /// How many objects it blocks.
    #[serde(rename = "blocksCount")]
    pub blocks_count: usize,
    /// What tells it from other findings with this reason, if its cause does not.
    #[serde(skip)]
    pub(crate) group: Option<String>,
}

impl Finding {
    pub(crate) fn new(cause: &ObjectId, reason: &str, message: impl AsRef<str>, fix: impl AsRef<str>) -> Self {
        Self {
            cause: Ref(cause.clone()),
            reason: clean(reason),
            message: clean(message.as_ref()),
            evidence: Vec::new(),
            since: None,
            fix: clean(fix.as_ref()),
            commands: Vec::new(),
            blocks: Vec::new(),
            blocks_count: 0,
            group: None,
        }
    }

    pub(crate) fn evidence(mut self, evidence: impl AsRef<str>) -> Self {
        self.evidence.extend(Some(clean(evidence.as_ref())).filter(|text| !text.is_empty()));
        self
    }

    pub(crate) fn since(self, since: Option<Timestamp>) -> Self {
        Self { since: self.since.or(since), ..self }
    }

    pub(crate) fn command(mut self, command: impl Into<Option<String>>) -> Self {
        self.commands.extend(command.into().map(|command| clean(&command)));
        self
    }

    pub(crate) fn grouped_by(self, group: impl Into<String>) -> Self {
        Self { group: Some(group.into()), ..self }
    }

    /// The fix without its commands.
    pub fn advice(&self) -> &str {
        self.fix.lines().next().unwrap_or_default()
    }
}

/// Text from a cluster may hold a URL's password, or codes that would steer a terminal.
pub(crate) fn clean(text: &str) -> String {
    let text = without_credentials(&truncate(text, 4 * MAX_TEXT));
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    truncate(&Vec::from_iter(words).join(" "), MAX_TEXT)
}

/// How long ago a time was, in one unit.
pub fn ago(time: Timestamp, now: Timestamp) -> String {
    match (now.as_second() - time.as_second()).max(0) {
        seconds @ ..120 => format!("{seconds}s ago"),
        seconds @ ..7200 => format!("{}m ago", seconds / 60),
        seconds @ ..172_800 => format!("{}h ago", seconds / 3600),
        seconds => format!("{}d ago", seconds / 86_400),
    }
}
