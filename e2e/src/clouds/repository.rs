//! What a stand-in for a forge holds.

use flux_operator_manifest::digest::sha256;

use crate::Value;

/// The made-up Git hash of a thing. A ref's commit is that of its short name.
pub fn hash(of: &str) -> String {
    sha256(of.as_bytes())["sha256:".len()..][..40].into()
}

#[derive(Clone, Default)]
pub struct PullRequest {
    pub number: u32,
    pub branch: String,
    pub labels: Vec<&'static str>,
    pub is_closed: bool,
}

/// Each list is served in the order that it has here.
#[derive(Clone, Default)]
pub struct Repository {
    pub branches: Vec<&'static str>,
    /// Each with whether it is annotated.
    pub tags: Vec<(&'static str, bool)>,
    pub requests: Vec<PullRequest>,
    /// A JSON pointer to what each item lacks.
    pub omitted: Option<&'static str>,
    /// The newest request closes just before a later page is next served.
    pub closes_between_pages: bool,
    /// Git's list of refs has no line at all, which is what Git 2.39 sends for an empty repository.
    pub has_no_ref_line: bool,
}

pub struct Ref {
    pub name: String,
    pub object: String,
    /// The commit of an annotated tag.
    pub peeled: Option<String>,
}

impl Repository {
    pub(super) fn refs(&self) -> Vec<Ref> {
        let plain = |kind, name| Ref { name: format!("refs/{kind}/{name}"), object: hash(name), peeled: None };
        let tags = self.tags.iter().map(|&(name, is_annotated)| match is_annotated {
            true => Ref { object: hash(&format!("tag {name}")), peeled: Some(hash(name)), ..plain("tags", name) },
            false => plain("tags", name),
        });
        let others = [plain("notes", "commits"), plain("pull", "1/merge")];
        self.branches.iter().map(|name| plain("heads", name)).chain(others).chain(tags).collect()
    }

    pub(super) fn without_omitted(&self, mut item: Value) -> Value {
        if let Some((parent, key)) = self.omitted.and_then(|pointer| pointer.rsplit_once('/')) {
            item.pointer_mut(parent).and_then(Value::as_object_mut).map(|parent| parent.remove(key));
        }
        item
    }
}

/// A token for the page that starts here, with characters that a query must escape.
pub fn page_token(start: usize) -> String {
    format!("at+{start}/==")
}

/// Where the page of a token starts; at 0 with no token.
pub fn page_start(token: &str) -> Result<usize, String> {
    let start = token.strip_prefix("at+").and_then(|rest| rest.strip_suffix("/==")?.parse().ok());
    start.or(token.is_empty().then_some(0)).ok_or(format!("{token:?} is no page's token"))
}
