//! The operator takes the flags that Deployments of ControlPlane's operator pass.
#![cfg(test)]

use std::process::Command;

/// Every run ends at the missing kubeconfig, if it gets that far.
fn error_with(flags: &str) -> String {
    let mut operator = Command::new(env!("CARGO_BIN_EXE_flux-operator"));
    let output = operator
        .env_clear()
        .env("KUBECONFIG", "/nonexistent")
        .arg("--web-server-port=0")
        .args(flags.split_whitespace())
        .output()
        .unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn known_flags_are_accepted() {
    let flags = "--metrics-addr=:8080 --health-addr :8081 --storage-path=/data --concurrent=10 --reporting-interval=5m
        --override-manager=a,b --override-manager c --log-level=debug --log-level=info --log-encoding=console
        --min-retry-delay=750ms --max-retry-delay=15m --interval-jitter-percentage=5 --enable-leader-election
        --leader-election-lease-duration=35s --leader-election-renew-deadline=30s --leader-election-retry-period=5s
        --leader-election-release-on-cancel=false --default-service-account=a --default-workload-identity-service-account=a
        --requeue-dependency=5s --token-cache-max-size=1 --token-cache-max-duration=1h --watch-configs-label-selector=a=b
        --web-config=/a --web-config-secret-name=a --web-server-port=0 --web-server-only=false";
    let error = error_with(flags);
    assert!(error.contains("cannot load the Kubernetes configuration"), "{error}");
}

#[test]
fn bad_flags_are_named() {
    for (flags, named) in [
        ("--min-retry-delay=5", "--min-retry-delay"),
        ("--leader-election-renew-deadline=1h", "-renew-deadline"),
        ("--web-server-only", "the port is 0"),
        ("--web-server-port=1 --web-config=/a --web-config-secret-name=a", "remove one"),
    ] {
        let error = error_with(flags);
        assert!(error.contains(named), "{error}");
    }
}
