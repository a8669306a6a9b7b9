//! Google Cloud: access tokens, which are also the passwords of its registries.

use reqsign_core::ProvideCredential;
use reqsign_google::{
    EnvCredentialProvider, ExternalAccountConfig, ExternalAccountCredentialProvider,
    ServiceAccountTokenCredentialProvider, VmMetadataCredentialProvider,
};
use reqwest::Method;

use super::exchange::{Exchange, found, time_of, variable};
use crate::Error;
use crate::credentials::{Account, Identity};
use crate::tokens::Token;

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const PROVIDER: &str = "gcp.auth.fluxcd.io/workload-identity-provider";

impl Exchange<'_> {
    pub(super) async fn google_login(&self) -> Result<Token, Error> {
        let exchange = async {
            let context = self.context();
            let mut credential = found(match self.identity {
                Identity::Account(account) => self.federation(account).await?.provide_credential(&context).await,
                _ if variable("GOOGLE_APPLICATION_CREDENTIALS").is_some() => {
                    EnvCredentialProvider::new().with_scope(SCOPE).provide_credential(&context).await
                }
                _ => VmMetadataCredentialProvider::new().with_scope(SCOPE).provide_credential(&context).await,
            })?;
            if let (None, Some(key)) = (&credential.token, credential.service_account.clone()) {
                credential = found(
                    ServiceAccountTokenCredentialProvider::new(key)
                        .with_scope(SCOPE)
                        .provide_credential(&context)
                        .await,
                )?;
            }
            let token = found(Ok(credential.token))?;
            let expires = time_of(token.expires_at);
            Ok(Token { user: "oauth2accesstoken".into(), secret: token.access_token, session: None, expires })
        };
        self.cached("Google Cloud", exchange).await
    }

    async fn federation(&self, account: &Account) -> Result<ExternalAccountCredentialProvider, Error> {
        let (of_token, of_exchange) = match account.annotation(PROVIDER, "/-_.")? {
            Some(provider) => (format!("//iam.googleapis.com/{provider}"), format!("//iam.googleapis.com/{provider}")),
            None => self.gke_audiences().await.map_err(|error| {
                error.within(format!(
                    "ServiceAccount {} lacks the annotation {PROVIDER}, which only GKE can do without",
                    account.name
                ))
            })?,
        };
        let mut config = ExternalAccountConfig::new(
            of_exchange,
            "urn:ietf:params:oauth:token-type:jwt",
            "https://sts.googleapis.com/v1/token",
        );
        if let Some(email) = account.annotation("iam.gke.io/gcp-service-account", "@.-_")? {
            let url = format!(
                "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/{email}:generateAccessToken"
            );
            config = config.with_service_account_impersonation_url(url);
        }
        Ok(ExternalAccountCredentialProvider::from_subject_token(config, account.token(&of_token).await?)
            .with_scope(SCOPE))
    }

    /// The audience of the account's token, and that of its exchange.
    async fn gke_audiences(&self) -> Result<(String, String), Error> {
        let project = self.metadata("project/project-id").await?;
        let location = self.metadata("instance/attributes/cluster-location").await?;
        let name = self.metadata("instance/attributes/cluster-name").await?;
        let cluster =
            format!("https://container.googleapis.com/v1/projects/{project}/locations/{location}/clusters/{name}");
        Ok((format!("{project}.svc.id.goog"), format!("identitynamespace:{project}.svc.id.goog:{cluster}")))
    }

    async fn metadata(&self, path: &str) -> Result<String, Error> {
        let host = variable("GCE_METADATA_HOST").unwrap_or_else(|| "metadata.google.internal".into());
        let request = self.request(Method::GET, &format!("http://{host}/computeMetadata/v1/{path}"))?;
        let reply = self.send(request.header("metadata-flavor", "Google")).await?;
        Ok(String::from_utf8_lossy(&reply.body).trim().into())
    }
}
