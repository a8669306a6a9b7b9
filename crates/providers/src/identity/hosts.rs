//! The only hosts that get a cloud's token. Nothing here does I/O.

use flux_operator_api::v1::Cloud;

/// The domain of each AWS partition, and of its dual-stack names, with the domain of its APIs.
const AWS_DOMAINS: [(&str, &str); 9] = [
    ("amazonaws.com", "amazonaws.com"),
    ("on.aws", "amazonaws.com"),
    ("amazonaws.com.cn", "amazonaws.com.cn"),
    ("on.amazonwebservices.com.cn", "amazonaws.com.cn"),
    ("amazonaws.eu", "amazonaws.eu"),
    ("c2s.ic.gov", "c2s.ic.gov"),
    ("sc2s.sgov.gov", "sc2s.sgov.gov"),
    ("cloud.adc-e.uk", "cloud.adc-e.uk"),
    ("csp.hci.ic.gov", "csp.hci.ic.gov"),
];

/// Where an API of AWS is.
#[derive(Debug, PartialEq)]
pub struct Endpoint {
    /// The name in a signature.
    pub service: &'static str,
    pub region: String,
    pub domain: &'static str,
    /// What stands before the region in the API's host name.
    pub prefix: &'static str,
}

/// Reads `REGION.DOMAIN`. Anyone can have a name under S3's hosts, which a region must not be taken for.
fn in_region(service: &'static str, prefix: &'static str, rest: &str) -> Option<Endpoint> {
    let (region, domain) = rest.split_once('.')?;
    let (name, number) = region.rsplit_once('-')?;
    let is_region = name.bytes().all(|c| c.is_ascii_lowercase() || c == b'-') && number.parse::<u8>().is_ok();
    let (_, domain) = AWS_DOMAINS.iter().find(|(own, _)| is_region && *own == domain)?;
    Some(Endpoint { service, region: region.into(), domain, prefix })
}

pub fn code_commit(host: &str) -> Option<Endpoint> {
    match host.split_once('.')? {
        ("git-codecommit", rest) => in_region("codecommit", "codecommit", rest),
        ("git-codecommit-fips", rest) => in_region("codecommit", "codecommit-fips", rest),
        _ => None,
    }
}

pub fn ecr(host: &str) -> Option<Endpoint> {
    if host == "public.ecr.aws" {
        return in_region("ecr-public", "api.ecr-public", "us-east-1.amazonaws.com");
    }
    let (_, rest) =
        host.split_once('.').filter(|(account, _)| account.len() == 12 && account.parse::<u64>().is_ok())?;
    match rest.strip_prefix("dkr.").or(rest.strip_prefix("dkr-"))?.split_once('.')? {
        ("ecr", rest) => in_region("ecr", "api.ecr", rest),
        ("ecr-fips", rest) => in_region("ecr", "api.ecr-fips", rest),
        _ => None,
    }
}

pub fn is_azure_devops(host: &str) -> bool {
    host == "dev.azure.com" || host.ends_with(".visualstudio.com")
}

/// Fails unless the registry, with its port if it has one, is that cloud's.
pub fn check_registry(cloud: Cloud, registry: &str) -> Result<(), String> {
    let ends_in = |ends: &[&str]| ends.iter().any(|end| registry.ends_with(end));
    let (is_own, example) = match cloud {
        Cloud::Aws => (ecr(registry).is_some(), "ACCOUNT.dkr.ecr.REGION.amazonaws.com"),
        Cloud::Azure => (ends_in(&[".azurecr.io", ".azurecr.cn", ".azurecr.de", ".azurecr.us"]), "NAME.azurecr.io"),
        _ => (
            ["gcr.io", "docker.s3nsregistry.fr"].contains(&registry) || ends_in(&[".gcr.io", "-docker.pkg.dev"]),
            "LOCATION-docker.pkg.dev",
        ),
    };
    if is_own {
        Ok(())
    } else {
        Err(format!("the cloud's token is sent only to its own registries, such as {example}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clouds_own_registries_get_its_token() {
        for (cloud, own, foreign) in [
            (
                Cloud::Aws,
                "123456789012.dkr.ecr.eu-west-1.amazonaws.com",
                "123456789012.dkr.ecr.eu-west-1.amazonaws.com.test",
            ),
            (Cloud::Aws, "123456789012.dkr-ecr-fips.us-gov-west-1.on.aws", "123456789012.dkr.ecr.s3.amazonaws.com"),
            (
                Cloud::Aws,
                "123456789012.dkr.ecr.cn-north-1.amazonaws.com.cn",
                "123456789012.dkr.ecr.s3-us-west-2.amazonaws.com",
            ),
            (Cloud::Aws, "public.ecr.aws", "public.ecr.aws:8443"),
            (Cloud::Azure, "team.azurecr.us", "teamazurecr.io"),
            (Cloud::Azure, "team.azurecr.io", "gcr.io"),
            (Cloud::Gcp, "eu.gcr.io", "notgcr.io"),
            (Cloud::Gcp, "europe-west1-docker.pkg.dev", "europe-west1-docker.pkg.dev.test"),
        ] {
            assert_eq!(
                (check_registry(cloud, own).is_ok(), check_registry(cloud, foreign).is_ok()),
                (true, false),
                "{own}"
            );
        }
    }
}
