//! Azure: tokens from Entra ID, and logins for its container registry.

use jiff::Timestamp;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use super::exchange::{Exchange, variable};
use crate::Error;
use crate::credentials::Identity;
use crate::tokens::Token;

const ASSERTION_TYPE: (&str, &str) =
    ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");

impl Exchange<'_> {
    pub(crate) async fn azure_token(&self, resource: &str) -> Result<Token, Error> {
        let exchange = async {
            let reply: Value = self.send(self.token_request(resource).await?).await?.json()?;
            // The metadata service writes this number as text.
            let life = reply["expires_in"].as_i64().or_else(|| reply["expires_in"].as_str()?.parse().ok());
            let expires = Timestamp::from_second(Timestamp::now().as_second().saturating_add(life.unwrap_or(0))).ok();
            Ok(Token { secret: reply["access_token"].as_str().unwrap_or_default().into(), expires, ..Token::default() })
        };
        self.cached(&format!("Azure for {resource}"), exchange).await
    }

    async fn token_request(&self, resource: &str) -> Result<RequestBuilder, Error> {
        let at_entra = |tenant: &str, client: &str, proof: &[(&str, &str)]| {
            let authority =
                variable("AZURE_AUTHORITY_HOST").unwrap_or_else(|| "https://login.microsoftonline.com".into());
            let (url, scope) = (
                format!("{}/{tenant}/oauth2/v2.0/token", authority.trim_end_matches('/')),
                format!("{resource}/.default"),
            );
            let grant = [("grant_type", "client_credentials"), ("client_id", client), ("scope", &scope)];
            Ok(self.request(Method::POST, &url)?.form(&[&grant, proof].concat()))
        };
        if let Identity::Account(account) = self.identity {
            let client = account.required("azure.workload.identity/client-id", "-")?;
            let tenant = account.required("azure.workload.identity/tenant-id", "-.")?;
            let token = account.token("api://AzureADTokenExchange").await?;
            return at_entra(tenant, client, &[ASSERTION_TYPE, ("client_assertion", &token)]);
        }
        match ["AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET", "AZURE_FEDERATED_TOKEN_FILE"].map(variable)
        {
            [Some(tenant), Some(client), Some(secret), _] => at_entra(&tenant, &client, &[("client_secret", &secret)]),
            [Some(tenant), Some(client), None, Some(path)] => {
                let token = tokio::fs::read_to_string(&path)
                    .await
                    .map_err(|error| Error::Failed(format!("{path}: {error}")))?;
                at_entra(&tenant, &client, &[ASSERTION_TYPE, ("client_assertion", token.trim())])
            }
            [_, client, None, None] => {
                let host =
                    variable("AZURE_POD_IDENTITY_AUTHORITY_HOST").unwrap_or_else(|| "http://169.254.169.254".into());
                let request = self
                    .request(Method::GET, &format!("{}/metadata/identity/oauth2/token", host.trim_end_matches('/')))?;
                let request =
                    request.header("metadata", "true").query(&[("api-version", "2018-02-01"), ("resource", resource)]);
                Ok(request.query(&Vec::from_iter(client.map(|client| ("client_id", client)))))
            }
            _ => Err(Error::failed("the operator's pod needs both AZURE_TENANT_ID and AZURE_CLIENT_ID")),
        }
    }

    pub(super) async fn acr_login(&self, registry: &str) -> Result<Token, Error> {
        let token = self.azure_token("https://containerregistry.azure.net").await?;
        let exchange = async {
            let form = [("grant_type", "access_token"), ("service", registry), ("access_token", &token.secret)];
            let request = self.request(Method::POST, &format!("https://{registry}/oauth2/exchange"))?.form(&form);
            let reply: Value = self.send(request).await?.json()?;
            let (user, secret) =
                ("00000000-0000-0000-0000-000000000000", reply["refresh_token"].as_str().unwrap_or_default());
            Ok(Token { user: user.into(), secret: secret.into(), ..token.clone() })
        };
        self.cached(registry, exchange).await
    }
}
