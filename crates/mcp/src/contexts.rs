//! The kubeconfig's contexts, and the connection to the one in use. The kubeconfig is only ever read.

use std::time::Duration;

use anyhow::ensure;
use flux_operator_cluster::{Cluster, Connection};
use serde_json::json;
use tokio::sync::Mutex;

use crate::answer::Answer;
use crate::options::Options;

const MANAGER: &str = "flux-operator-mcp";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Contexts {
    connection: Connection,
    /// It is opened at the first call, so that a broken context does not keep the client from choosing another.
    open: Mutex<Option<Open>>,
}

struct Open {
    /// The context's name is kept, because someone may change the file's current one meanwhile.
    context: Option<String>,
    cluster: Cluster,
}

impl Contexts {
    pub fn new(options: &Options) -> Self {
        Self { connection: options.connection.clone(), open: Mutex::default() }
    }

    pub async fn cluster(&self) -> anyhow::Result<Cluster> {
        let mut open = self.open.lock().await;
        if let Some(open) = &*open {
            return Ok(open.cluster.clone());
        }
        let context =
            self.connection.context.clone().or_else(|| self.connection.read_kubeconfig().ok()?.current_context);
        Ok(open.insert(Open { context, cluster: connect(&self.connection).await? }).cluster.clone())
    }

    pub async fn list(&self) -> anyhow::Result<Answer> {
        let file = self.connection.read_kubeconfig()?;
        let selected = match &*self.open.lock().await {
            Some(open) => open.context.clone(),
            None => self.connection.context.clone().or(file.current_context),
        };
        let documents = file.contexts.into_iter().map(|named| {
            let (context, is_selected) = (named.context.unwrap_or_default(), selected.as_ref() == Some(&named.name));
            let namespace = context.namespace.unwrap_or("default".into());
            json!({"name": named.name, "cluster": context.cluster, "namespace": namespace, "selected": is_selected})
        });
        let documents = Vec::from_iter(documents);
        ensure!(!documents.is_empty(), "the kubeconfig has no context");
        Answer::documents(documents, "")
    }

    /// After a failure, the context in use stays.
    pub async fn switch(&self, name: &str) -> anyhow::Result<Answer> {
        ensure!(
            !self.connection.is_for_one_cluster(),
            "the context cannot change, because --kube-server, --kube-token or --kube-client-key is for one cluster"
        );
        let mut open = self.open.lock().await;
        ensure!(
            self.connection.read_kubeconfig()?.contexts.iter().any(|context| context.name == name),
            "name: the kubeconfig has no context {name:?}; get_kubeconfig_contexts lists them"
        );
        let mut connection = self.connection.clone();
        connection.context = Some(name.into());
        *open = Some(Open { cluster: connect(&connection).await?, context: connection.context });
        Ok(Answer::lines(&format!("Later calls use the context {name}. The kubeconfig is unchanged.")))
    }
}

async fn connect(connection: &Connection) -> anyhow::Result<Cluster> {
    Ok(connection.open(REQUEST_TIMEOUT).await?.writing_as(MANAGER))
}
