//! Who is looking, and what the API server lets them do.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use flux_operator_cluster::{Cluster, Error, Resource};
use flux_operator_diagnosis::is_reconciled;
use flux_operator_manifest::text::truncate;
use flux_operator_manifest::tree::items;
use flux_operator_manifest::{ObjectId, digest};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use crate::config::{NAMELESS, User};
use crate::hub::lock;
use crate::refusal::Refusal;

/// A diagnosis may be shown for 30 seconds longer, so a right that is taken away stops counting within a minute.
const REMEMBERED_FOR: Duration = Duration::from_secs(25);
const MAX_USERS: usize = 1000;

/// A visitor. Without a configured login there is no user, and nothing is read on the visitor's behalf.
#[derive(Clone, Default)]
pub struct Viewer {
    pub login: Option<Login>,
}

#[derive(Clone)]
pub struct Login {
    pub user: User,
    pub shown_name: String,
    /// When the session must be checked again, in seconds since 1970. `None` if it never ends.
    pub ends: Option<i64>,
    /// It impersonates the user.
    pub cluster: Cluster,
    /// It differs for each name and each list of groups.
    pub key: String,
    reviews: Reviews,
}

/// The API server's answers about one user.
struct Answers {
    since: Instant,
    /// By the attributes of an access review.
    reviews: Mutex<HashMap<String, bool>>,
    /// By namespace: the status of a review of the user's rules.
    rules: Mutex<HashMap<String, Arc<Value>>>,
}

/// The answers about each user, by [`Login::key`].
#[derive(Clone, Default)]
pub struct Reviews(Arc<Mutex<HashMap<String, Arc<Answers>>>>);

impl Reviews {
    pub fn login(&self, cluster: &Cluster, user: User, shown_name: String, ends: Option<i64>) -> Result<Login, Error> {
        let (key, cluster) = (digest::sha256(json!(user).to_string()), cluster.impersonating(&user.identity()?)?);
        Ok(Login { cluster, user, shown_name, ends, key, reviews: self.clone() })
    }

    /// It is asked for at each use, because a stream keeps its login for longer than an answer may be kept.
    fn about(&self, key: &str) -> Arc<Answers> {
        let mut all = lock(&self.0);
        if let Some(answers) = all.get(key).filter(|answers| answers.since.elapsed() < REMEMBERED_FOR) {
            return answers.clone();
        }
        let is_full = all.len() > MAX_USERS;
        all.retain(|_, answers| !is_full && answers.since.elapsed() < REMEMBERED_FOR);
        let fresh = || Answers { since: Instant::now(), reviews: Mutex::default(), rules: Mutex::default() }.into();
        all.entry(key.into()).or_insert_with(fresh).clone()
    }
}

/// The kinds and namespaces that a viewer may list.
#[derive(Default)]
pub struct Visible {
    /// For each group and kind, the namespaces, or `None` for all of them.
    kinds: BTreeMap<String, BTreeMap<String, Option<BTreeSet<String>>>>,
    is_public: bool,
}

impl Visible {
    pub fn has(&self, id: &ObjectId) -> bool {
        let namespaces = self.kinds.get(&id.group).and_then(|kinds| kinds.get(&id.kind));
        (self.is_public && is_reconciled(id))
            || namespaces.is_some_and(|some| some.as_ref().is_none_or(|some| some.contains(&id.namespace)))
    }

    pub fn has_everywhere(&self, group: &str, kind: &str) -> bool {
        self.is_public || self.kinds.get(group).and_then(|kinds| kinds.get(kind)) == Some(&None)
    }

    pub fn is_nothing(&self) -> bool {
        !self.is_public
            && self.kinds.values().flat_map(BTreeMap::values).all(|some| some.as_ref().is_some_and(BTreeSet::is_empty))
    }
}

impl Viewer {
    pub fn user(&self) -> Result<&Login, Refusal> {
        self.login.as_ref().ok_or_else(Refusal::needs_login)
    }

    /// `namespaces_of` gives the namespaces that have something of a resource. It walks every such object, so it is
    /// called only for a resource that the user may not list across the cluster.
    pub async fn visible(
        &self,
        resources: Vec<Resource>,
        namespaces_of: impl Fn(&Resource) -> BTreeSet<String>,
    ) -> Result<Visible, Error> {
        let Some(login) = &self.login else { return Ok(Visible { is_public: true, ..Visible::default() }) };
        let (mut visible, reads_all) = (Visible::default(), login.reads_everything().await?);
        for resource in &resources {
            let allowed = if reads_all || login.may("list", resource, "", "").await? {
                None
            } else {
                let one = |namespace: String| async {
                    Ok::<_, Error>(login.may_list(resource, &namespace).await?.then_some(namespace))
                };
                let answers: Vec<_> = stream::iter(Vec::from_iter(namespaces_of(resource).into_iter().map(one)))
                    .buffer_unordered(8)
                    .try_collect()
                    .await?;
                Some(answers.into_iter().flatten().collect())
            };
            visible.kinds.entry(resource.group.clone()).or_default().insert(resource.kind.clone(), allowed);
        }
        Ok(visible)
    }
}

impl Login {
    /// The name in records. People may choose the name that is shown, so it never stands alone.
    pub fn recorded_name(&self) -> String {
        let name = match (self.user.username.as_str(), self.shown_name.as_str()) {
            ("", "") => NAMELESS.into(),
            ("", shown) => format!("{NAMELESS} ({shown})"),
            (name, _) => name.into(),
        };
        truncate(&name, 250)
    }

    /// An answer that may be up to [`REMEMBERED_FOR`] old.
    pub async fn may(&self, verb: &str, resource: &Resource, namespace: &str, name: &str) -> Result<bool, Error> {
        let key = format!("{verb} {} {} {namespace} {name}", resource.group, resource.plural);
        let answers = self.reviews.about(&self.key);
        if let Some(answer) = lock(&answers.reviews).get(&key) {
            return Ok(*answer);
        }
        let answer = self.may_now(verb, resource, namespace, name).await?;
        lock(&answers.reviews).insert(key, answer);
        Ok(answer)
    }

    pub async fn may_now(&self, verb: &str, resource: &Resource, namespace: &str, name: &str) -> Result<bool, Error> {
        let (plural, subresource) = resource.plural.split_once('/').unwrap_or((&resource.plural, ""));
        let attributes = json!({"verb": verb, "group": resource.group, "resource": plural, "subresource": subresource, "namespace": namespace, "name": name});
        Ok(self.cluster.review("SelfSubjectAccessReview", json!({"resourceAttributes": attributes})).await?["allowed"]
            == true)
    }

    /// Whether the user may read whatever any other could.
    pub async fn reads_everything(&self) -> Result<bool, Error> {
        let everything = Resource::new("*/v1", "", "*");
        Ok(self.may("list", &everything, "", "").await? && self.may("get", &everything, "", "").await?)
    }

    /// One review of the rules answers for every kind in a namespace, unless an authorizer cannot list its rules.
    pub async fn may_list(&self, resource: &Resource, namespace: &str) -> Result<bool, Error> {
        let answers = self.reviews.about(&self.key);
        let known = lock(&answers.rules).get(namespace).cloned();
        let status = match known {
            Some(status) => status,
            None => self.cluster.review("SelfSubjectRulesReview", json!({"namespace": namespace})).await?.into(),
        };
        lock(&answers.rules).insert(namespace.into(), status.clone());
        if status["incomplete"] == true {
            return self.may("list", resource, namespace, "").await;
        }
        let has = |list: &Value, wanted: &str| items(list).iter().any(|own| own == "*" || own == wanted);
        Ok(items(&status["resourceRules"]).iter().any(|rule| {
            has(&rule["verbs"], "list")
                && has(&rule["apiGroups"], &resource.group)
                && has(&rule["resources"], &resource.plural)
                && items(&rule["resourceNames"]).is_empty()
        }))
    }
}
