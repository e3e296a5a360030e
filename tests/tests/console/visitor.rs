//! A browser's requests, without the browser.

use cairn_model::api::SignInLink;
use cairn_tests::{Installation, Team};
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;

pub struct Visitor<'a> {
    url: &'a str,
    pub cookie: String,
    pub csrf: String,
}

pub struct Page {
    pub status: u16,
    headers: HeaderMap,
    pub text: String,
}

impl Page {
    pub fn of(request: impl FnOnce(&Client) -> RequestBuilder) -> Self {
        let client =
            Client::builder().no_proxy().timeout(None).redirect(reqwest::redirect::Policy::none());
        let response = request(&client.build().unwrap()).send().unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Self { status, headers, text: response.text().unwrap() }
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// What stands between the first `start` and the next `end`.
    #[track_caller]
    pub fn between(&self, start: &str, end: &str) -> &str {
        let found = self.text.split_once(start).and_then(|(_, rest)| rest.split_once(end));
        found.unwrap_or_else(|| panic!("no {start} in {:.3000}", self.text)).0
    }

    /// Where the link with this text leads, if there is one.
    pub fn link(&self, text: &str) -> Option<String> {
        let (before, _) = self.text.split_once(&format!("\">{text}</a>"))?;
        Some(before.rsplit_once("href=\"")?.1.replace("&amp;", "&"))
    }
}

/// A one-use link for the owner of `token`.
pub fn link_for(installation: &Installation, token: &str) -> String {
    let url = format!("{}/api/v1/sign-in-links", installation.url);
    let answer = Page::of(|http| http.post(url).bearer_auth(token));
    serde_json::from_str::<SignInLink>(&answer.text).expect(&answer.text).url
}

/// Adds a user, and returns their token.
pub fn add_user(team: &Team, name: &str, role: &str) -> String {
    let added = team.cairn(&["user", "add", name, "--role", role, "--json"]).succeeds().json();
    added["token"].as_str().unwrap().to_owned()
}

impl<'a> Visitor<'a> {
    pub fn nobody(installation: &'a Installation) -> Self {
        Self { url: &installation.url, cookie: String::new(), csrf: String::new() }
    }

    pub fn with_token(installation: &'a Installation, token: &str) -> Self {
        let entry = Page::of(|http| http.get(link_for(installation, token)));
        let cookie = entry.header("set-cookie").split(';').next().unwrap().to_owned();
        let visitor = Self { cookie, ..Self::nobody(installation) };
        let csrf = visitor.get("/tokens").between("name=\"csrf\" value=\"", "\"").to_owned();
        Self { csrf, ..visitor }
    }

    pub fn get(&self, path: &str) -> Page {
        Page::of(|http| http.get(format!("{}{path}", self.url)).header("cookie", &self.cookie))
    }

    /// Sends the fields together with the CSRF token, if it has one.
    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Page {
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs(fields)
            .extend_pairs((!self.csrf.is_empty()).then_some(("csrf", &self.csrf)));
        Page::of(|http| {
            let request = http.post(format!("{}{path}", self.url)).header("cookie", &self.cookie);
            request.header("content-type", "application/x-www-form-urlencoded").body(form.finish())
        })
    }
}
