//! `git http-backend` behind a small HTTP server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cairn_model::GitUrl;

#[derive(Clone, Default)]
pub struct Behaviour {
    /// The `USER:PASSWORD` to insist on.
    pub login: Option<&'static str>,
    pub redirect_to: Option<GitUrl>,
    /// Speak version 0 of the protocol, as some hosts still do.
    pub is_old: bool,
}

pub struct Server {
    pub url: GitUrl,
    /// Every `USER:PASSWORD` that was sent.
    pub logins: Arc<Mutex<Vec<String>>>,
}

impl Server {
    pub fn start(work_tree: &Path, behaviour: Behaviour) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/.git", listener.local_addr().unwrap()).parse().unwrap();
        let logins = Arc::default();
        let handler = Handler { root: work_tree.into(), behaviour, logins: Arc::clone(&logins) };
        thread::spawn(move || {
            listener.incoming().for_each(|stream| handler.serve(stream.unwrap()))
        });
        Self { url, logins }
    }
}

struct Handler {
    root: PathBuf,
    behaviour: Behaviour,
    logins: Arc<Mutex<Vec<String>>>,
}

impl Handler {
    fn serve(&self, mut stream: TcpStream) {
        let mut reader = BufReader::new(&stream);
        let lines = reader.by_ref().lines().map(Result::unwrap);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let header = |name: &str| {
            let mut headers = head.iter().filter_map(|line| line.split_once(": "));
            headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
        };
        let mut body = vec![0; header("Content-Length").parse().unwrap_or(0)];
        reader.read_exact(&mut body).unwrap();
        let login = header("Authorization").strip_prefix("Basic ");
        let login = login.map(|it| String::from_utf8(BASE64_STANDARD.decode(it).unwrap()).unwrap());
        self.logins.lock().unwrap().extend(login.clone());

        let request: Vec<&str> = head[0].split(' ').collect();
        let reply = if let Some(url) = &self.behaviour.redirect_to {
            let tail = request[1].trim_start_matches("/.git");
            format!("Status: 301 Moved\r\nLocation: {url}{tail}\r\n\r\n").into()
        } else if self.behaviour.login.is_some() && self.behaviour.login != login.as_deref() {
            b"Status: 401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"git\"\r\n\r\n".into()
        } else {
            let (path, query) = request[1].split_once('?').unwrap_or((request[1], ""));
            let protocol = if self.behaviour.is_old { "" } else { header("Git-Protocol") };
            let variables = [
                ("REQUEST_METHOD", request[0]),
                ("PATH_INFO", path),
                ("QUERY_STRING", query),
                ("CONTENT_TYPE", header("Content-Type")),
                ("GIT_PROTOCOL", protocol),
            ];
            self.run_backend(variables, &body)
        };
        let first = String::from_utf8_lossy(reply.split(|byte| *byte == b'\r').next().unwrap());
        let status = first.strip_prefix("Status: ").unwrap_or("200 OK");
        let start = format!("HTTP/1.1 {status}\r\nConnection: close\r\n");
        // A client that has seen enough may hang up.
        let _ = stream.write_all(&[start.as_bytes(), &reply].concat());
    }

    fn run_backend(&self, variables: [(&str, &str); 5], body: &[u8]) -> Vec<u8> {
        let mut backend = Command::new("git")
            .arg("http-backend")
            .envs(variables)
            .env("GIT_PROJECT_ROOT", &self.root)
            .env("GIT_HTTP_EXPORT_ALL", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        backend.stdin.take().unwrap().write_all(body).unwrap();
        backend.wait_with_output().unwrap().stdout
    }
}
