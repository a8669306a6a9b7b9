//! Stand-ins for STS, the sign-in of ECR and ECR Public, the EC2 metadata service and the EKS Pod Identity agent.
//! They follow botocore's models and endpoint rules.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::ledger::{Caller, Ledger};
use super::sigv4::Claim;
use super::wire::{Answer, Call, Outcome, expect, field, only, require};
use crate::{Value, json};

/// The id and the secret of an IAM user's key, which has no session.
pub const USER_KEY: [&str; 2] = ["AKIAIOSFODNN7EXAMPLE", "s3cr3t/AKIAIOSFODNN7EXAMPLE"];
/// What the Pod Identity agent takes, at `/v1/credentials`.
pub const CONTAINER_TOKEN: &str = "s3cr3t-of-the-container";

/// Each host, with its service and its region.
const ENDPOINTS: [(&str, &str, &str); 19] = [
    ("sts.eu-west-1.amazonaws.com", "sts", "eu-west-1"),
    ("sts.us-east-1.amazonaws.com", "sts", "us-east-1"),
    ("sts-fips.us-east-1.amazonaws.com", "sts", "us-east-1"),
    ("sts.cn-north-1.amazonaws.com.cn", "sts", "cn-north-1"),
    ("api.ecr.eu-west-1.amazonaws.com", "ecr", "eu-west-1"),
    ("ecr.eu-west-1.api.aws", "ecr", "eu-west-1"),
    ("api.ecr.us-east-1.amazonaws.com", "ecr", "us-east-1"),
    ("api.ecr-fips.us-east-1.amazonaws.com", "ecr", "us-east-1"),
    ("ecr-fips.us-east-1.amazonaws.com", "ecr", "us-east-1"),
    ("api.ecr.cn-north-1.amazonaws.com.cn", "ecr", "cn-north-1"),
    ("api.ecr-public.us-east-1.amazonaws.com", "ecr-public", "us-east-1"),
    ("ecr-public.us-east-1.api.aws", "ecr-public", "us-east-1"),
    ("codecommit.eu-west-1.amazonaws.com", "codecommit", "eu-west-1"),
    ("codecommit.us-east-1.amazonaws.com", "codecommit", "us-east-1"),
    ("codecommit-fips.us-east-1.amazonaws.com", "codecommit", "us-east-1"),
    ("codecommit.cn-north-1.amazonaws.com.cn", "codecommit", "cn-north-1"),
    ("git-codecommit.eu-west-1.amazonaws.com", "git", "eu-west-1"),
    ("git-codecommit-fips.us-east-1.amazonaws.com", "git", "us-east-1"),
    ("git-codecommit.cn-north-1.amazonaws.com.cn", "git", "cn-north-1"),
];

pub fn hosts() -> [&'static str; ENDPOINTS.len()] {
    ENDPOINTS.map(|(host, ..)| host)
}

/// The service and the region of a host.
pub fn endpoint(host: &str) -> Option<(&'static str, &'static str)> {
    ENDPOINTS.iter().find(|(known, ..)| *known == host).map(|&(_, service, region)| (service, region))
}

/// A new key id, secret key and session token.
pub fn session(ledger: &Ledger, who: &str, role: &str) -> [String; 3] {
    let id = format!("ASIA{:016X}", fastrand::u64(..));
    [id.clone(), format!("s3cr3t/{id}"), ledger.issue(&id, &Caller::new(who, role))]
}

/// Whose signature this is.
pub fn signer(ledger: &Ledger, claim: &Claim, session_token: Option<&str>) -> Result<Caller, String> {
    claim.verify(&format!("s3cr3t/{}", claim.key_id))?;
    let time: jiff::Timestamp =
        format!("{}Z", claim.time.trim_end_matches('Z')).parse().map_err(|_| "the time is malformed")?;
    require(time.duration_until(jiff::Timestamp::now()).as_secs().abs() < 300, "a recent signature")?;
    match session_token {
        None if claim.key_id == USER_KEY[0] => Ok(Caller::new("IAM user", "")),
        token => ledger.holder(token.ok_or("no session token")?, &claim.key_id),
    }
}

/// Checks a request in AWS's JSON protocol. Gives its caller and its operation.
pub fn operation<'a>(ledger: &Ledger, call: &'a Call, prefix: &str) -> Result<(Caller, &'a str), String> {
    let (service, region) = endpoint(&call.host).unwrap();
    call.is("POST", "/")?;
    expect(&call.headers, "content-type", "application/x-amz-json-1.1")?;
    let name = call.header("x-amz-target").strip_prefix(prefix).ok_or(format!("the target is not in {prefix}"))?;
    let token = call.headers.get("x-amz-security-token").map(String::as_str);
    Ok((signer(ledger, &Claim::of_request(call, region, service)?, token)?, name))
}

pub fn result(status: u16, body: &Value) -> Answer {
    Answer::new(status, "application/x-amz-json-1.1", body.to_string())
}

/// The caller's role becomes `<role's name>/<session's name>`.
pub fn assume_role(ledger: &Ledger, call: &Call) -> Outcome {
    call.is("POST", "/")?;
    let form = call.form()?;
    only(form.keys(), &["Action", "Version", "RoleArn", "RoleSessionName", "WebIdentityToken", "DurationSeconds"])?;
    expect(&form, "Action", "AssumeRoleWithWebIdentity")?;
    expect(&form, "Version", "2011-06-15")?;
    let name = field(&form, "RoleSessionName");
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "_+=,.@-".contains(letter);
    require((2..=64).contains(&name.len()) && name.chars().all(is_allowed), "a session name of 2 to 64 characters")?;
    let role = field(&form, "RoleArn").split_once(":iam::123456789012:role/").ok_or("no such role")?.1;
    let who = ledger.account(field(&form, "WebIdentityToken"), "sts.amazonaws.com")?;
    let caller = Caller::new(&who, &format!("{role}/{name}"));
    let ([id, secret, token], end) = (session(ledger, &who, &caller.role), ledger.expiry());
    // STS answers in JSON to those who ask for it, which its model does not tell.
    let answer = if call.header("accept") == "application/json" {
        let end = end.as_second() as f64;
        let keys = json!({"AccessKeyId": id, "SecretAccessKey": secret, "SessionToken": token, "Expiration": end});
        let result = json!({"AssumeRoleWithWebIdentityResult": {"Credentials": keys}});
        Answer::json(200, &json!({"AssumeRoleWithWebIdentityResponse": result}))
    } else {
        let xml = format!(
            r#"<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/">
  <AssumeRoleWithWebIdentityResult>
    <Audience>sts.amazonaws.com</Audience>
    <AssumedRoleUser><Arn>arn:aws:sts::123456789012:assumed-role/{role}/{name}</Arn></AssumedRoleUser>
    <Credentials>
      <SessionToken>{token}</SessionToken>
      <SecretAccessKey>{secret}</SecretAccessKey>
      <Expiration>{end}</Expiration>
      <AccessKeyId>{id}</AccessKeyId>
    </Credentials>
  </AssumeRoleWithWebIdentityResult>
</AssumeRoleWithWebIdentityResponse>"#
        );
        Answer::new(200, "text/xml", xml)
    };
    Ok(answer.step("sign-in at STS").to(&caller))
}

/// The password is good for one service in one region.
pub fn registry_login(ledger: &Ledger, call: &Call) -> Outcome {
    let (service, region) = endpoint(&call.host).unwrap();
    let is_public = service == "ecr-public";
    let prefix = if is_public { "SpencerFrontendService." } else { "AmazonEC2ContainerRegistry_V20150921." };
    let (caller, name) = operation(ledger, call, prefix)?;
    require(name == "GetAuthorizationToken", "GetAuthorizationToken")?;
    call.json(if is_public { &[] } else { &["registryIds"] })?;
    let token = STANDARD.encode(format!("AWS:{}", ledger.issue(&format!("{service} {region}"), &caller)));
    let data = json!({"authorizationToken": token, "expiresAt": ledger.expiry().as_second() as f64 + 0.25});
    let data = if is_public { data } else { json!([data]) };
    Ok(result(200, &json!({"authorizationData": data})).step("sign-in at ECR").to(&caller))
}

/// IMDSv2 with no IMDSv1, and the Pod Identity agent.
pub fn metadata(ledger: &Ledger, call: &Call) -> Outcome {
    let keys = |who| {
        let ([id, secret, token], end) = (session(ledger, who, ""), ledger.expiry().to_string());
        let keys =
            json!({"Code": "Success", "AccessKeyId": id, "SecretAccessKey": secret, "Token": token, "Expiration": end});
        Answer::text(200, &keys.to_string()).step("sign-in for keys").to(&Caller::new(who, ""))
    };
    if call.path == "/v1/credentials" {
        call.is("GET", "/v1/credentials")?;
        return expect(&call.headers, "authorization", CONTAINER_TOKEN).map(|()| keys("EKS pod"));
    }
    let node = Caller::new("EC2 node", "");
    if call.is("PUT", "/latest/api/token").is_ok() {
        let seconds = call.header("x-aws-ec2-metadata-token-ttl-seconds");
        require((1..=21600).contains(&seconds.parse().unwrap_or(0)), "a lifetime of up to six hours")?;
        return Ok(Answer::text(200, &ledger.issue("IMDS", &node)).step("sign-in at IMDS").to(&node));
    }
    ledger.holder(call.header("x-aws-ec2-metadata-token"), "IMDS")?;
    match call.path.strip_prefix("/latest/meta-data/iam/security-credentials/").filter(|_| call.method == "GET") {
        Some("") => Ok(Answer::text(200, "node-role").step("sign-in for the role's name").to(&node)),
        Some("node-role") => Ok(keys(&node.who)),
        _ => Err("IMDS has no such path".into()),
    }
}
