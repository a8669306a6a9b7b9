//! A private certificate authority, and stand-ins for Sigstore's timestamp and log services. All
//! signing is openssl's.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flux_operator_manifest::digest::sha256;

use crate::http::Server;
use crate::process::{command, run};
use crate::{Value, json};

#[derive(Clone)]
pub struct Authority {
    folder: PathBuf,
}

impl Authority {
    /// Makes `ca.crt` and `ca.key` in a new folder.
    pub fn new(folder: &Path) -> Self {
        std::fs::create_dir_all(folder).unwrap();
        let authority = Self { folder: folder.into() };
        authority.request("ca", "-addext keyUsage=critical,keyCertSign");
        authority
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Makes `<name>.crt` and `<name>.key`, with extensions as openssl writes them.
    pub fn issue(&self, name: &str, extensions: &[&str]) {
        let extensions: String = extensions.iter().map(|extension| format!(" -addext {extension}")).collect();
        self.request(name, &format!("-CA ca.crt -CAkey ca.key -addext basicConstraints=critical,CA:FALSE -addext keyUsage=critical,digitalSignature{extensions}"));
    }

    /// Makes `<name>.crt` and `<name>.key`. Unless the flags name an authority, it signs itself and is marked as one.
    pub fn request(&self, name: &str, rest: &str) {
        self.openssl(&format!("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN={name} -keyout {name}.key -out {name}.crt {rest}"));
    }

    /// Runs openssl in the folder. The arguments are split at spaces.
    pub fn openssl(&self, arguments: &str) {
        run(command("openssl", &self.folder).current_dir(&self.folder).args(arguments.split(' ')));
    }

    /// What `arguments` write to the file `out`.
    pub fn output(&self, arguments: &str) -> Vec<u8> {
        self.openssl(arguments);
        std::fs::read(self.path("out")).unwrap()
    }

    /// An RFC 3161 service under any path that has `timestamp` in it, and a Rekor that promises
    /// inclusion under any other. Call it before [`Self::trusted_root`].
    pub fn start_services(&self) -> Server {
        self.issue("tsa", &["extendedKeyUsage=critical,timeStamping"]);
        self.issue("log", &[]);
        let config = "[tsa]\ndefault_tsa=t\n[t]\nserial=serial\ndefault_policy=1.3.6.1.4.1.57264.2\ndigests=sha256\nsigner_digest=sha256\ness_cert_id_alg=sha256\n";
        std::fs::write(self.path("tsa.cnf"), config).unwrap();
        let log_id = self.log_key().1;
        let authority = Mutex::new(self.clone());
        Server::start(move |request, mut reply| {
            let authority = authority.lock().unwrap();
            if request.path.contains("timestamp") {
                std::fs::write(authority.path("in"), &request.body)?;
                let answer =
                    authority.output("ts -reply -config tsa.cnf -queryfile in -signer tsa.crt -inkey tsa.key -out out");
                reply.start(200, &[("content-type", "application/timestamp-reply")])?;
                return std::io::Write::write_all(&mut reply.0, &answer);
            }
            let body = STANDARD.encode(serde_json::from_slice::<Value>(&request.body)?.to_string());
            let mut entry = json!({"body": body, "integratedTime": jiff::Timestamp::now().as_second(), "logID": log_id, "logIndex": 1});
            std::fs::write(authority.path("in"), entry.to_string())?;
            entry["verification"] = json!({"signedEntryTimestamp": STANDARD.encode(authority.output("dgst -sha256 -sign log.key -out out in"))});
            reply.send(201, &[("content-type", "application/json")], &json!({"0".repeat(64): entry}).to_string())
        })
    }

    /// The log's public key in DER, and its ID in hex.
    fn log_key(&self) -> (Vec<u8>, String) {
        let key = self.output("pkey -in log.key -pubout -outform DER -out out");
        let id = sha256(&key).replace("sha256:", "");
        (key, id)
    }

    /// A `trusted_root.json` with this authority and its timestamp service, and perhaps its log.
    pub fn trusted_root(&self, with_log: bool) -> String {
        let valid = json!({"start": "2020-01-01T00:00:00Z"});
        let authority = |names: &[&str]| {
            let der = |name| json!({"rawBytes": STANDARD.encode(self.output(&format!("x509 -in {name}.crt -outform DER -out out")))});
            let subject = json!({"organization": "test", "commonName": "ca"});
            json!([{"subject": subject, "uri": "https://sigstore.test", "validFor": valid, "certChain": {"certificates": names.iter().map(der).collect::<Value>()}}])
        };
        let (key, id) = self.log_key();
        let id: Vec<u8> = (0..32).map(|byte| u8::from_str_radix(&id[2 * byte..2 * byte + 2], 16).unwrap()).collect();
        let key = json!({"rawBytes": STANDARD.encode(key), "keyDetails": "PKIX_ECDSA_P256_SHA_256", "validFor": valid});
        let log = json!({"baseUrl": "https://log.test", "hashAlgorithm": "SHA2_256", "publicKey": key, "logId": {"keyId": STANDARD.encode(id)}});
        json!({
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "certificateAuthorities": authority(&["ca"]),
            "timestampAuthorities": authority(&["tsa", "ca"]),
            "tlogs": if with_log { json!([log]) } else { json!([]) },
            "ctlogs": [],
        })
        .to_string()
    }
}

/// Runs the real cosign in `home`, with no password on its keys. The arguments are split at spaces.
pub fn cosign(home: &Path, arguments: &str) {
    run(command("cosign", home).current_dir(home).env("COSIGN_PASSWORD", "").args(arguments.split_whitespace()));
}

/// The arguments of `cosign sign` in the bundle form or the older one, using no public service.
pub fn sign(as_bundle: bool) -> String {
    format!("sign --yes --use-signing-config=false --new-bundle-format={as_bundle}")
}
