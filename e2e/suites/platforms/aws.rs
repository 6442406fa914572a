//! Stand-ins for STS, and for an S3 that stays empty.

use std::collections::BTreeMap;
use std::io::{BufReader, Read, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;

use base64::prelude::*;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::harness::*;
use crate::support::http::read_head;

/// The fixture server's certificate is valid for it.
const STS_HOST: &str = "other.example";
const CREDENTIALS: &str = "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>\
    <AccessKeyId>the-roles-key</AccessKeyId><SecretAccessKey>the-roles-secret</SecretAccessKey>\
    <SessionToken>the-roles-session</SessionToken><Expiration>2099-01-01T00:00:00Z</Expiration>\
    </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>";

struct Call {
    target: String,
    headers: BTreeMap<String, String>,
    body: String,
}

type Calls = Arc<Mutex<Vec<Call>>>;

pub struct StandIn {
    s3_url: String,
    s3_calls: Calls,
    sts_calls: Calls,
}

impl StandIn {
    /// For a gateway in this team's namespace.
    pub fn start(system: &Team) -> Self {
        let [s3, sts] = [(); 2].map(|()| TcpListener::bind(format!("{}:0", node_address())).unwrap());
        let s3_url = format!("http://{}", s3.local_addr().unwrap());
        let sts_url = format!("https://{STS_HOST}:{}", sts.local_addr().unwrap().port());
        // With no role it would turn to the node's metadata service, so that is a stand-in too.
        let addresses = json!({"AWS_ENDPOINT_URL_STS": sts_url, "AWS_METADATA_ENDPOINT": s3_url});
        let metadata = json!({"name": "aws", "namespace": system.namespace});
        apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": addresses}));

        let stand_in = Self { s3_url, s3_calls: Calls::default(), sts_calls: Calls::default() };
        let (s3_calls, sts_calls, tls) = (stand_in.s3_calls.clone(), stand_in.sts_calls.clone(), fixtures_tls());
        thread::spawn(move || s3.incoming().flatten().for_each(|stream| _ = answer(stream, &s3_calls)));
        thread::spawn(move || {
            for stream in sts.incoming().flatten() {
                answer(StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream), &sts_calls);
            }
        });
        stand_in
    }

    /// For the chart. The Secret holds no key.
    pub fn values(&self) -> Value {
        let hosts = json!([
            {"ip": "10.96.0.50", "hostnames": ["git.example"]},
            {"ip": node_address(), "hostnames": [STS_HOST]},
        ]);
        json!({"storage": {"s3": {"endpoint": self.s3_url, "secretName": "aws"}}, "outbound": {"hostAliases": hosts}})
    }

    pub fn assert_stored_with_the_roles_keys(&self, text: &str) {
        let exchange = self.sts_calls.lock().unwrap().remove(0).target;
        assert_says(&exchange, "reviewrun-gateway&");
        let token = exchange.split_once("WebIdentityToken=").unwrap().1;
        let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap()).unwrap();
        assert_eq!(serde_json::from_slice::<Value>(&claims).unwrap()["aud"], json!(["sts.amazonaws.com"]));

        let calls = self.s3_calls.lock().unwrap();
        assert_says(&calls.iter().map(|call| call.body.as_str()).collect::<String>(), text);
        for call in calls.iter() {
            assert_says(&call.headers["authorization"], "Credential=the-roles-key/");
            assert_eq!(call.headers["x-amz-security-token"], "the-roles-session");
        }
    }
}

fn fixtures_tls() -> Arc<ServerConfig> {
    let authority = PathBuf::from(std::env::var("FIXTURES_CA").unwrap());
    let certificate = CertificateDer::from_pem_file(authority.with_file_name("server.crt")).unwrap();
    let key = PrivateKeyDer::from_pem_file(authority.with_file_name("server.key")).unwrap();
    reviewrun::model::http::install_crypto();
    let builder = ServerConfig::builder_with_provider(rustls::crypto::CryptoProvider::get_default().unwrap().clone());
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    Arc::new(builder.with_no_client_auth().with_single_cert(vec![certificate], key).unwrap())
}

fn answer(mut stream: impl Read + Write, calls: &Calls) -> Option<()> {
    let mut reader = BufReader::new(&mut stream);
    let (target, headers) = read_head::<BTreeMap<String, String>>(&mut reader)?;
    let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    let mut body = Vec::new();
    reader.take(length).read_to_end(&mut body).ok()?;
    let (status, reply) = match length {
        _ if target.contains("Action=AssumeRoleWithWebIdentity") => (200, CREDENTIALS),
        1.. => (200, ""),
        0 if target.contains("list-type") => (200, "<ListBucketResult></ListBucketResult>"),
        0 => (404, "<Error><Code>NoSuchKey</Code></Error>"),
    };
    calls.lock().unwrap().push(Call { target, headers, body: String::from_utf8_lossy(&body).into_owned() });
    let head = format!("HTTP/1.1 {status} Scripted\r\netag: \"1\"\r\nconnection: close\r\n");
    write!(stream, "{head}content-length: {}\r\n\r\n{reply}", reply.len()).ok()?;
    stream.flush().ok()
}
