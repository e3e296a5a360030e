//! The AWS emulator, with IAM enforced, and a client that calls it as the account's root.

use std::process::Command;
use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder, Response};
use serde_json::Value;

use crate::tools::{hermetic, tool};
use crate::{Background, Scratch, free_port};

pub const REGION: &str = "us-east-1";
pub const ACCOUNT: &str = "000000000000";

pub struct Ministack {
    pub root: RootClient,
    _server: Background,
    pub scratch: Scratch,
}

impl Ministack {
    pub fn start() -> Self {
        let scratch = Scratch::create();
        let port = free_port();
        let root =
            RootClient { url: format!("http://127.0.0.1:{port}"), http: crate::http_client() };
        let mut command = hermetic(tool("ministack"), &scratch.folder("home"));
        command.envs([("BIND_HOST", "127.0.0.1"), ("MINISTACK_HOST", "127.0.0.1")]);
        command.envs([("AUTH", "true"), ("SFTP_ENABLED", "0"), ("IOT_MTLS_ENABLED", "0")]);
        command.env("GATEWAY_PORT", port.to_string()).env("TMPDIR", scratch.folder("tmp"));
        // The emulator looks for a Docker engine unless it is told where there is none.
        command.env("DOCKER_HOST", format!("unix://{}/no-docker", scratch.path().display()));
        // Functions inherit this from the emulator's own environment.
        command.env("AWS_ENDPOINT_URL", &root.url);
        let mut server = Background::start(&mut command);
        let health = format!("{}/_ministack/health", root.url);
        server.wait_until("ministack answers", |_| root.http.get(&health).send().ok());
        Self { root, _server: server, scratch }
    }

    /// The SAM CLI, aimed at the emulator.
    pub fn sam(&self, args: &[&str]) -> Command {
        let mut command = hermetic(tool("sam"), &self.scratch.folder("home"));
        command.env("AWS_ENDPOINT_URL", &self.root.url).args(args);
        command
    }
}

/// Speaks the services' wire protocols directly, so that the harness needs no service's SDK.
#[derive(Clone)]
pub struct RootClient {
    pub url: String,
    http: Client,
}

impl RootClient {
    /// Calls a JSON service's operation, which must succeed.
    #[track_caller]
    pub fn call(&self, service: &str, operation: &str, input: &Value) -> Value {
        let (status, output) = self.try_call(service, operation, input);
        assert_eq!(status, 200, "{service} {operation}: {output}");
        output
    }

    pub fn try_call(&self, service: &str, operation: &str, input: &Value) -> (u16, Value) {
        let (target, version) = match service {
            "dynamodb" => ("DynamoDB_20120810", "1.0"),
            "ecs" => ("AmazonEC2ContainerServiceV20141113", "1.1"),
            "events" => ("AWSEvents", "1.1"),
            "kms" => ("TrentService", "1.1"),
            "secretsmanager" => ("secretsmanager", "1.1"),
            "sqs" => ("AmazonSQS", "1.0"),
            other => panic!("the harness doesn't know {other} as a JSON service"),
        };
        let request = self
            .http
            .post(&self.url)
            .header("x-amz-target", format!("{target}.{operation}"))
            .header("content-type", format!("application/x-amz-json-{version}"))
            .body(input.to_string());
        let response = self.send(service, request);
        (response.status().as_u16(), response.json().expect("a JSON answer"))
    }

    /// Calls a service that takes a form and answers in XML, such as IAM and EC2.
    #[track_caller]
    pub fn query(&self, service: &str, action: &str, fields: &[(&str, &str)]) -> String {
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("Action", action).extend_pairs(fields);
        let request =
            self.http.post(&self.url).header("content-type", "application/x-www-form-urlencoded");
        successful_text(self.send(service, request.body(form.finish())))
    }

    /// Calls a service that names its operations by path, such as S3 and Lambda.
    #[track_caller]
    pub fn rest(&self, service: &str, method: Method, path: &str, body: &str) -> String {
        let request = self.http.request(method, format!("{}{path}", self.url));
        successful_text(self.send(service, request.body(body.to_owned())))
    }

    /// A Lambda function's configuration.
    pub fn function(&self, name: &str) -> Value {
        let path = format!("/2015-03-31/functions/{name}/configuration");
        serde_json::from_str(&self.rest("lambda", Method::GET, &path, "")).expect("JSON")
    }

    fn send(&self, service: &str, request: RequestBuilder) -> Response {
        let mut request = request.build().expect("a valid request");
        let mut settings = SigningSettings::default();
        if service == "s3" {
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
            settings.percent_encoding_mode = PercentEncodingMode::Single;
        }
        let identity = Credentials::new("test", "test", None, None, "harness").into();
        let parameters = SigningParams::builder().identity(&identity).region(REGION).name(service);
        let parameters = parameters.time(SystemTime::now()).settings(settings).build();
        let body = SignableBody::Bytes(request.body().and_then(|b| b.as_bytes()).unwrap_or(&[]));
        let (method, url) = (request.method().as_str(), request.url().as_str());
        let signable = SignableRequest::new(method, url, std::iter::empty(), body).expect("a URL");
        let signed = sign(signable, &parameters.expect("complete").into()).expect("signable");
        for header in signed.into_parts().0.into_parts().0 {
            request.headers_mut().insert(header.name(), header.value().parse().expect("ASCII"));
        }
        self.http.execute(request).expect("ministack answers")
    }
}

#[track_caller]
fn successful_text(response: Response) -> String {
    let (status, url) = (response.status(), response.url().clone());
    let text = response.text().expect("a whole answer");
    assert!(status.is_success(), "{url}: {status} {text}");
    text
}

/// The text of every `<name>` element, which is all that the tests need of XML.
pub fn elements<'a>(xml: &'a str, name: &str) -> Vec<&'a str> {
    let (open, close) = (format!("<{name}>"), format!("</{name}>"));
    xml.split(&open).skip(1).filter_map(|rest| Some(rest.split_once(&close)?.0)).collect()
}
