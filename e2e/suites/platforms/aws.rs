//! Stand-ins for STS, which is a file on the fixture server, and for an S3 that stays empty.

use std::collections::BTreeMap;
use std::io::{BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use base64::prelude::*;
use serde_json::{Value, json};

use crate::harness::*;
use crate::support::http::read_head;

const CREDENTIALS: &str = "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>\
    <AccessKeyId>the-roles-key</AccessKeyId><SecretAccessKey>the-roles-secret</SecretAccessKey>\
    <SessionToken>the-roles-session</SessionToken><Expiration>2099-01-01T00:00:00Z</Expiration>\
    </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>";

struct Call {
    headers: BTreeMap<String, String>,
    body: String,
}

pub struct StandIn {
    s3: String,
    sts_file: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl StandIn {
    /// For a gateway in this team's namespace.
    pub fn start(system: &Team) -> Self {
        let listener = TcpListener::bind(format!("{}:0", node_address())).unwrap();
        let s3 = format!("http://{}", listener.local_addr().unwrap());
        let calls = Arc::new(Mutex::new(Vec::new()));
        let log = calls.clone();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| _ = answer(&stream, &log)));

        let sts_file = format!("/files/{}-sts", system.namespace);
        let write = format!("mkdir -p /srv/files; cat >/srv{sts_file}");
        call(&["-n", "fixtures", "exec", "-i", "server", "--", "sh", "-c", &write], CREDENTIALS.as_bytes()).unwrap();
        // With no role it would turn to the node's metadata service, so that is this stand-in too.
        let addresses =
            json!({"AWS_ENDPOINT_URL_STS": format!("https://other.example{sts_file}"), "AWS_METADATA_ENDPOINT": s3});
        let metadata = json!({"name": "aws", "namespace": system.namespace});
        apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": addresses}));
        Self { s3, sts_file, calls }
    }

    /// The chart's `storage.s3`. Its Secret holds no key.
    pub fn values(&self) -> Value {
        json!({"endpoint": self.s3, "secretName": "aws"})
    }

    pub fn assert_stored_with_the_roles_keys(&self, text: &str) {
        let log = access_log();
        let exchange = log.lines().find(|line| line.contains(&self.sts_file)).unwrap();
        assert_says(exchange, "reviewrun-gateway&");
        let token = exchange.split_once("WebIdentityToken=").unwrap().1;
        let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap()).unwrap();
        assert_eq!(serde_json::from_slice::<Value>(&claims).unwrap()["aud"], json!(["sts.amazonaws.com"]));

        let calls = self.calls.lock().unwrap();
        assert!(calls.iter().any(|call| call.body.contains(text)));
        for call in calls.iter() {
            assert_says(&call.headers["authorization"], "Credential=the-roles-key/");
            assert_eq!(call.headers["x-amz-security-token"], "the-roles-session");
        }
    }
}

fn answer(mut stream: &TcpStream, calls: &Mutex<Vec<Call>>) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let (target, headers) = read_head::<BTreeMap<String, String>>(&mut reader)?;
    let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    let mut body = Vec::new();
    reader.take(length).read_to_end(&mut body).ok()?;
    let (status, reply) = match length {
        1.. => (200, ""),
        0 if target.contains("list-type") => (200, "<ListBucketResult></ListBucketResult>"),
        0 => (404, "<Error><Code>NoSuchKey</Code></Error>"),
    };
    calls.lock().unwrap().push(Call { headers, body: String::from_utf8_lossy(&body).into_owned() });
    let head = format!("HTTP/1.1 {status} Scripted\r\netag: \"1\"\r\nconnection: close\r\n");
    write!(stream, "{head}content-length: {}\r\n\r\n{reply}", reply.len()).ok()
}
