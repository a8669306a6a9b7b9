//! AWS: keys from STS, signed calls, and logins for ECR and for CodeCommit's Git.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flux_operator_manifest::digest;
use flux_operator_manifest::tree::text;
use jiff::Timestamp;
use reqsign_aws_v4::{
    AssumeRoleWithWebIdentityCredentialProvider as WebIdentity, Credential, ECSCredentialProvider,
    EnvCredentialProvider, IMDSv2CredentialProvider, ProfileCredentialProvider, RequestSigner,
};
use reqsign_core::{ProvideCredential, ProvideCredentialChain, SignRequest};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::crypto::hmac_sha256;
use super::exchange::{Exchange, found, time_of, variable};
use super::hosts::{self, Endpoint};
use crate::Error;
use crate::credentials::Identity;
use crate::tokens::Token;

const MAX_SESSION_NAME: usize = 64;

impl Exchange<'_> {
    pub(crate) async fn aws_key(&self, endpoint: &Endpoint) -> Result<Token, Error> {
        let Endpoint { region, domain, .. } = endpoint;
        let exchange = async {
            let (context, mut sts) = (self.context(), WebIdentity::new().with_region(region.clone()));
            if variable("AWS_ENDPOINT_URL_STS").or(variable("AWS_ENDPOINT_URL")).is_none() {
                sts = sts.with_sts_endpoint(format!("https://sts.{region}.{domain}"));
            }
            let key = match self.identity {
                Identity::Account(account) => {
                    let role = account.required("eks.amazonaws.com/role-arn", ":/+=,.@_-")?;
                    let mut session = format!("{}.{}.{region}.fluxcd.io", account.name, account.namespace);
                    session.truncate(MAX_SESSION_NAME);
                    let sts = sts.with_role_arn(role).with_role_session_name(session);
                    sts.with_subject_token(account.token("sts.amazonaws.com").await?).provide_credential(&context).await
                }
                // A chain goes on after a failure, which would turn a broken identity of the pod into the node's.
                _ if variable("AWS_ACCESS_KEY_ID").is_some() => {
                    EnvCredentialProvider::new().provide_credential(&context).await
                }
                _ if variable("AWS_WEB_IDENTITY_TOKEN_FILE").is_some() => sts.provide_credential(&context).await,
                _ if variable("AWS_CONTAINER_CREDENTIALS_FULL_URI")
                    .or(variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"))
                    .is_some() =>
                {
                    ECSCredentialProvider::new().provide_credential(&context).await
                }
                _ => {
                    let chain = ProvideCredentialChain::new().push(ProfileCredentialProvider::new());
                    chain.push(IMDSv2CredentialProvider::new()).provide_credential(&context).await
                }
            };
            let Credential { access_key_id, secret_access_key, session_token, expires_in } = found(key)?;
            Ok(Token {
                user: access_key_id,
                secret: secret_access_key,
                session: session_token,
                expires: time_of(expires_in),
            })
        };
        self.cached(&format!("AWS in {region}.{domain}"), exchange).await
    }

    /// A signed call of an API that speaks AWS's JSON protocol.
    pub(crate) async fn aws_request(
        &self,
        key: &Token,
        endpoint: &Endpoint,
        target: &str,
        body: &Value,
    ) -> Result<RequestBuilder, Error> {
        let Endpoint { service, region, domain, prefix } = endpoint;
        let (url, body) = (format!("https://{prefix}.{region}.{domain}/"), body.to_string());
        let request = http::Request::post(&url)
            .header("content-type", "application/x-amz-json-1.1")
            .header("x-amz-target", target)
            .header("x-amz-content-sha256", hex_sha256(&body));
        let (mut parts, ()) = request.body(()).map_err(Error::failed)?.into_parts();
        let key = Credential {
            access_key_id: key.user.clone(),
            secret_access_key: key.secret.clone(),
            session_token: key.session.clone(),
            expires_in: None,
        };
        found(
            RequestSigner::new(service, region)
                .sign_request(&self.context(), &mut parts, Some(&key), None)
                .await
                .map(Some),
        )?;
        Ok(self.request(Method::POST, &url)?.headers(parts.headers).body(body))
    }

    pub(super) async fn ecr_login(&self, registry: &str) -> Result<Token, Error> {
        let endpoint = hosts::ecr(registry).ok_or_else(|| Error::failed("the host is not ECR's"))?;
        let key = self.aws_key(&endpoint).await?;
        let exchange = async {
            let target = match endpoint.service {
                "ecr" => "AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken",
                _ => "SpencerFrontendService.GetAuthorizationToken",
            };
            let reply: Value = self.send(self.aws_request(&key, &endpoint, target, &json!({})).await?).await?.json()?;
            // ECR gives a list, and ECR Public one entry.
            let data = reply["authorizationData"].get(0).unwrap_or(&reply["authorizationData"]);
            let login = STANDARD.decode(text(&data["authorizationToken"])).unwrap_or_default();
            let (user, secret) =
                str::from_utf8(&login).ok().and_then(|login| login.split_once(':')).unwrap_or_default();
            let expires = data["expiresAt"].as_f64().and_then(|second| Timestamp::from_second(second as i64).ok());
            Ok(Token { user: user.into(), secret: secret.into(), session: None, expires })
        };
        self.cached(registry, exchange).await
    }
}

/// The user and the password for CodeCommit's Git. No crate signs this, as it only resembles Signature Version 4.
pub(crate) fn git_login(key: &Token, region: &str, host: &str, path: &str, now: Timestamp) -> (String, String) {
    let (time, day) = (now.strftime("%Y%m%dT%H%M%S"), now.strftime("%Y%m%d"));
    let scope = format!("{day}/{region}/codecommit/aws4_request");
    let request = hex_sha256(&format!("GIT\n{path}\n\nhost:{host}\n\nhost\n"));
    let signature = signature(&key.secret, &scope, &format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{request}"));
    let session = key.session.as_ref().map_or(String::new(), |session| format!("%{session}"));
    (format!("{}{session}", key.user), format!("{time}Z{signature}"))
}

fn signature(secret: &str, scope: &str, signed: &str) -> String {
    let step = |key: Vec<u8>, part: &str| hmac_sha256(&key, part.as_bytes()).as_ref().to_vec();
    let bytes = scope.split('/').chain([signed]).fold(format!("AWS4{secret}").into_bytes(), step);
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn hex_sha256(text: &str) -> String {
    digest::sha256(text).replace("sha256:", "")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values are those of `get-vanilla` in AWS's test suite for Signature Version 4.
    #[test]
    fn the_signature_is_the_one_that_aws_publishes() {
        let scope = "20150830/us-east-1/service/aws4_request";
        let headers = "host:example.amazonaws.com\nx-amz-date:20150830T123600Z\n\nhost;x-amz-date";
        let request = hex_sha256(&format!("GET\n/\n\n{headers}\n{}", hex_sha256("")));
        let signed = format!("AWS4-HMAC-SHA256\n20150830T123600Z\n{scope}\n{request}");
        assert_eq!(
            signature("wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY", scope, &signed),
            "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31"
        );
    }
}
