//! The addresses that a URL from a spec must not reach.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use reqwest::Url;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

/// The metadata services of AWS, Google, Azure and Alibaba that are not link-local.
const METADATA: [IpAddr; 5] = [
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23)),
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
];

/// Keeps requests from the addresses at which a cloud hands out the node's credentials. Private ranges stay open.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct AddressGuard {
    /// Whether loopback is refused too. On the host network it is the node.
    pub refuses_loopback: bool,
}

impl AddressGuard {
    fn check(self, address: IpAddr) -> Result<(), String> {
        let address = match address.to_canonical() {
            // A NAT64 gateway forwards this prefix to the IPv4 address in its last four bytes.
            IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
                Ipv4Addr::from_bits(v6.to_bits() as u32).into()
            }
            other => other,
        };
        let is_link_local = match address {
            IpAddr::V4(v4) => v4.is_link_local(),
            IpAddr::V6(v6) => v6.is_unicast_link_local(),
        };
        if is_link_local || address.is_unspecified() || METADATA.contains(&address) {
            Err(format!(
                "the address {address} is not allowed, because it may be the node's own or its metadata service"
            ))
        } else if self.refuses_loopback && address.is_loopback() {
            Err(format!(
                "the address {address} is not allowed while the operator has a default ServiceAccount for tenants"
            ))
        } else {
            Ok(())
        }
    }

    /// A host that is written as an address never reaches the resolver.
    pub(super) fn check_url(self, url: &Url) -> Result<(), String> {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host.parse().map_or(Ok(()), |address| self.check(address))
    }

    /// The connection is made to the very addresses that were checked, so a name cannot change in between.
    async fn admit(
        self,
        lookup: impl Future<Output = std::io::Result<Vec<SocketAddr>>>,
    ) -> Result<Vec<SocketAddr>, String> {
        let found = lookup.await.map_err(|error| error.to_string())?;
        let (allowed, refused): (Vec<_>, Vec<_>) = found.into_iter().partition(|one| self.check(one.ip()).is_ok());
        refused.first().filter(|_| allowed.is_empty()).map_or(Ok(()), |one| self.check(one.ip()))?;
        Ok(allowed)
    }
}

impl Resolve for AddressGuard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = *self;
        let lookup = async move { Ok(tokio::net::lookup_host((name.as_str(), 0)).await?.collect()) };
        Box::pin(async move { Ok(Box::new(guard.admit(lookup).await?.into_iter()) as Addrs) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_a_guarded_address_passes() {
        let verdicts = |host: &str| {
            let url = Url::parse(&format!("http://{host}/")).expect(host);
            [false, true].map(|refuses_loopback| AddressGuard { refuses_loopback }.check_url(&url).is_ok())
        };
        let never = "169.254.0.1 2851995649 0xa9.0xfe.0.1 0251.0376.1 [::ffff:169.254.0.1] [64:ff9b::a9fe:1] [fe80::1] \
                     [febf::1] 0.0.0.0 0 [::] [fd00:ec2::254] 100.100.100.200 168.63.129.16";
        never.split_whitespace().for_each(|host| assert_eq!(verdicts(host), [false; 2], "{host}"));
        for host in ["127.0.0.1", "127.9", "[::1]", "[::ffff:127.0.0.1]"] {
            assert_eq!(verdicts(host), [true, false], "{host}");
        }
        for host in ["10.0.0.1", "192.168.1.1", "100.64.0.1", "[fd00::1]", "git.test"] {
            assert_eq!(verdicts(host), [true; 2], "{host}");
        }
    }

    #[tokio::test]
    async fn a_name_is_judged_by_what_it_resolves_to_each_time() {
        let resolving = async |addresses: &[&str]| {
            let found = addresses.iter().map(|address| format!("{address}:0").parse().expect(address)).collect();
            let admitted = AddressGuard::default().admit(async { Ok(found) }).await;
            admitted.map(|all| Vec::from_iter(all.iter().map(|one| one.ip().to_string())))
        };
        assert_eq!(resolving(&["10.0.0.1"]).await, Ok(vec!["10.0.0.1".into()]));
        assert_eq!(resolving(&["169.254.0.1", "10.0.0.1"]).await, Ok(vec!["10.0.0.1".into()]));
        assert!(resolving(&["169.254.0.1"]).await.expect_err("a refusal").contains("is not allowed"));
    }
}
