//! The console's two cookies.

use axum::http::{HeaderMap, HeaderName, header};
use cairn_model::Digest;
use cookie::SameSite;
use cookie::time::Duration;

pub struct Cookie {
    name: String,
    is_secure: bool,
}

type SetCookie = [(HeaderName, String); 1];

impl Cookie {
    pub fn session(url: &str) -> Self {
        Self::new(url, "session")
    }

    /// Lasts while the browser is away at the sign-on provider.
    pub fn sign_on(url: &str) -> Self {
        Self::new(url, "sign-on")
    }

    fn new(url: &str, purpose: &str) -> Self {
        let is_secure = url.starts_with("https://");
        let prefix = if is_secure { "__Host-" } else { "" };
        // Browsers share cookies among a host's ports, and so among installations on one laptop.
        Self { name: format!("{prefix}cairn-{purpose}-{}", Digest::of(url).short()), is_secure }
    }

    pub fn read(&self, headers: &HeaderMap) -> Option<String> {
        // Another application's cookie may hold any bytes.
        let lines =
            headers.get_all(header::COOKIE).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
        let mut all = lines.flat_map(cookie::Cookie::split_parse).flatten();
        all.find(|it| it.name() == self.name).map(|it| it.value().to_owned())
    }

    pub fn set(&self, value: &str, seconds: i64) -> SetCookie {
        let cookie = cookie::Cookie::build((&self.name, value))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.is_secure)
            .max_age(Duration::seconds(seconds));
        [(header::SET_COOKIE, cookie.to_string())]
    }

    pub fn clear(&self) -> SetCookie {
        self.set("", 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn under_https_a_cookie_is_secure_and_bound_to_its_host() {
        let [(_, secure)] = Cookie::session("https://example.com/cairn").set("token", 60);
        assert!(secure.starts_with("__Host-cairn-session-"), "{secure}");
        assert!(
            secure.ends_with("=token; HttpOnly; SameSite=Lax; Secure; Path=/; Max-Age=60"),
            "{secure}"
        );
        let [(_, plain)] = Cookie::session("http://127.0.0.1:8080").set("token", 60);
        assert!(plain.starts_with("cairn-") && !plain.contains("Secure"), "{plain}");
    }
}
