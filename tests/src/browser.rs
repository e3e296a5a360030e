//! Headless Chromium, driven over WebDriver.

use std::path::PathBuf;

use base64::Engine;
use reqwest::Method;
use reqwest::blocking::Client;
use serde_json::{Value, json};

use crate::tools::hermetic;
use crate::{Background, Scratch, wait_for};

/// WebDriver's codes for keys that have no character.
pub const TAB: char = '\u{e004}';
pub const ENTER: char = '\u{e007}';
const MOST_TAB_STOPS: usize = 200;

pub struct Browser {
    session: String,
    http: Client,
    _driver: Background,
    _scratch: Scratch,
}

impl Browser {
    pub fn start() -> Self {
        Self::with(json!({}))
    }

    /// Pages run no script. The test's own still run.
    pub fn without_javascript() -> Self {
        Self::with(json!({"profile.managed_default_content_settings.javascript": 2}))
    }

    fn with(preferences: Value) -> Self {
        let scratch = Scratch::create();
        let mut command = hermetic(installed("chromedriver"), &scratch.folder("home"));
        let mut driver = Background::start(command.arg("--port=0").env("TMPDIR", scratch.path()));
        let port: u16 = driver.wait_until("ChromeDriver's port", |printed| {
            printed
                .stdout
                .split_once("started successfully on port ")?
                .1
                .split_once('.')?
                .0
                .parse()
                .ok()
        });
        let mut arguments = vec![
            "--headless",
            "--window-size=1280,900",
            "--disable-gpu",
            "--disable-quic",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--no-first-run",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        // As root, Chromium starts only without its sandbox.
        if rustix::process::geteuid().is_root() {
            arguments.push("--no-sandbox");
        }
        let options =
            json!({"binary": installed("chromium"), "args": arguments, "prefs": preferences});
        let wanted =
            json!({"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "ALL"}});
        let session = format!("http://127.0.0.1:{port}/session");
        let mut browser =
            Self { session, http: crate::http_client(), _driver: driver, _scratch: scratch };
        let created = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", created["sessionId"].as_str().expect("an id"));
        browser
    }

    fn call(&self, method: Method, path: &str, body: &Value) -> Result<Value, Value> {
        let request = self.http.request(method, format!("{}{path}", self.session));
        let request = if body.is_null() { request } else { request.json(body) };
        let response = request.send().expect("ChromeDriver answers");
        let is_success = response.status().is_success();
        let value = response.json::<Value>().expect("JSON")["value"].take();
        if is_success { Ok(value) } else { Err(value) }
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        match self.call(Method::POST, path, &body) {
            Ok(value) => value,
            Err(error) => panic!("{path} {body}: {}", error["message"]),
        }
    }

    #[track_caller]
    pub fn open(&self, url: &str) {
        self.post("/url", json!({"url": url}));
    }

    /// The value of a JavaScript expression. It is null while one page gives way to the next.
    pub fn evaluate(&self, expression: &str) -> Value {
        let script = json!({"script": format!("return {expression}"), "args": []});
        self.call(Method::POST, "/execute/sync", &script).unwrap_or_default()
    }

    /// The text of each element that `selector` matches.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!(
            "[...document.querySelectorAll({})].map(it => it.textContent)",
            json!(selector)
        );
        serde_json::from_value(self.evaluate(&all)).unwrap_or_default()
    }

    /// Waits until the page has loaded and an element that `selector` matches has `text` in it.
    #[track_caller]
    pub fn sees(&self, selector: &str, text: &str) {
        wait_for(&format!("{text:?} in {selector}"), || {
            let is_there = self.texts(selector).iter().any(|it| it.contains(text));
            (is_there && self.evaluate("document.readyState") == "complete").then_some(())
        });
    }

    /// Types into whatever has the focus.
    #[track_caller]
    pub fn press(&self, keys: impl ToString) {
        let stroke =
            |key: char| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        let strokes = Vec::from_iter(keys.to_string().chars().flat_map(stroke));
        self.post(
            "/actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": strokes}]}),
        );
    }

    /// Presses Tab until the focus is on an element that `selector` matches and has `text` in it.
    #[track_caller]
    pub fn tab_to(&self, selector: &str, text: &str) {
        let usable = format!("{selector}:not(:disabled)");
        self.sees(&usable, text);
        let is_there = format!(
            "document.activeElement.matches({}) && document.activeElement.textContent.includes({})",
            json!(usable),
            json!(text)
        );
        for _ in 0..MOST_TAB_STOPS {
            if self.evaluate(&is_there) == true {
                return;
            }
            self.press(TAB);
        }
        panic!("the keyboard doesn't reach {text:?} in {selector}");
    }

    /// Follows a link or presses a button, with the keyboard alone.
    #[track_caller]
    pub fn choose(&self, selector: &str, text: &str) {
        self.tab_to(selector, text);
        self.press(ENTER);
    }

    /// What scripts and the content security policy have complained of since this was last asked.
    pub fn complaints(&self) -> Vec<String> {
        let log = self.post("/se/log", json!({"type": "browser"}));
        let entries = log.as_array().expect("a list").iter();
        let serious = entries.filter(|it| it["level"] == "SEVERE" && it["source"] != "network");
        serious.map(|entry| entry["message"].to_string()).collect()
    }

    /// Saves what is on the screen, if `CAIRN_TEST_SCREENSHOTS` names a folder for it.
    pub fn screenshot(&self, name: &str) {
        let Some(folder) = std::env::var_os("CAIRN_TEST_SCREENSHOTS") else { return };
        let encoded = self.call(Method::GET, "/screenshot", &Value::Null).expect("a screenshot");
        let image = base64::prelude::BASE64_STANDARD.decode(encoded.as_str().expect("text"));
        let path = PathBuf::from(folder).join(format!("{name}.png"));
        std::fs::write(path, image.expect("base64")).expect("the folder exists");
    }
}

/// These two are the system's packages, since they need many of its libraries.
fn installed(program: &str) -> PathBuf {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&folders).map(|it| it.join(program)).find(|it| it.exists());
    found.unwrap_or_else(|| panic!("{program} is not on PATH: run `make tools`"))
}

impl Drop for Browser {
    /// Shows a failing test where the browser was.
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "{}\n{}",
                self.evaluate("location.href"),
                self.evaluate("document.body.innerText")
            );
        }
    }
}
