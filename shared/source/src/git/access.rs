//! Deciding which credentials a server gets.

use std::cell::Cell;
use std::net::IpAddr;
use std::{env, fmt};

use anyhow::{Result, ensure};
use gix::bstr::ByteSlice;
use gix::credentials::Program;
use gix::credentials::helper::Action;
use gix::credentials::program::Kind;
use gix::credentials::protocol::{Context, Outcome};
use gix::url::Scheme;
use gix::{Repository, Url, prompt};

/// Forges take any user name with a token. This one is what GitHub asks of app tokens.
const TOKEN_USER: &str = "x-access-token";

#[derive(Clone)]
pub struct Credentials {
    pub username: Option<String>,
    pub password: String,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(credentials)")
    }
}

/// Answers a server's request for credentials, and remembers why that can't have worked.
pub(super) struct Login<'a> {
    repository: &'a Repository,
    url: &'a Url,
    given: Option<&'a Credentials>,
    /// The likely cause, should the connection fail.
    pub trouble: Cell<Option<&'static str>>,
}

impl<'a> Login<'a> {
    pub fn new(repository: &'a Repository, url: &'a Url, given: Option<&'a Credentials>) -> Self {
        Self { repository, url, given, trouble: Cell::new(None) }
    }

    /// The user's helpers are only ever asked: nothing is stored in them or erased from them.
    pub fn answer(&self, action: Action) -> Option<Outcome> {
        match action {
            Action::Get(context) => {
                let outcome = self.credentials_for(context);
                outcome.inspect_err(|trouble| self.trouble.set(Some(trouble))).ok()
            }
            Action::Erase(_) => {
                self.trouble.set(Some(
                    "the server refused the credentials; check that the token is current and may \
                     read this repository",
                ));
                None
            }
            Action::Store(_) => None,
        }
    }

    fn credentials_for(&self, context: Context) -> Result<Outcome, &'static str> {
        const NEEDED: &str = "the server asks for credentials, so the repository is private or \
            doesn't exist; name a Secret with a token in the GitRepository's credentialsRef";

        // After a redirect, the server that asks is not the one in the definition.
        let asker = context.url.as_ref().and_then(|url| Url::try_from(url.as_bstr()).ok());
        let asker = asker.ok_or(NEEDED)?;
        if asker.scheme != Scheme::Https && !is_loopback(&asker) {
            return Err("the server asks for credentials, which are never sent in clear; use \
                        the repository's https:// address");
        }
        let Some(given) = self.given else {
            return self.ask_helpers(asker, context).ok_or(NEEDED);
        };
        if (asker.host(), asker.port) != (self.url.host(), self.url.port) {
            return Err("it redirects to another server, which doesn't get the credentials; use \
                        the address that it redirects to");
        }
        // Secrets made with `echo` end in a newline.
        let username = given.username.as_deref().or(self.url.user()).unwrap_or(TOKEN_USER);
        let credentials = gix::sec::identity::Credentials::UsernamePassword {
            username: username.trim().to_owned(),
            password: given.password.trim_end_matches(['\r', '\n']).to_owned(),
            oauth_refresh_token: None,
        };
        Ok(Outcome { credentials, next: context.into() })
    }

    fn ask_helpers(&self, asker: Url, context: Context) -> Option<Outcome> {
        let (mut helpers, ..) = self.repository.config_snapshot().credential_helpers(asker).ok()?;
        helpers.programs.iter_mut().for_each(read_request_first);
        let never_prompt = prompt::Options { askpass: None, mode: prompt::Mode::Disable };
        helpers.invoke(Action::Get(context), never_prompt).ok()?
    }
}

/// A script that only prints its answer may end before gix has written the request. Git allows
/// that, but gix gives up on the broken pipe.
fn read_request_first(helper: &mut Program) {
    if let Kind::ExternalShellScript(script) | Kind::ExternalPath { path_and_args: script } =
        &helper.kind
    {
        let patient = format!(r#"printf '%s\n' "$(cat)" | {{ {script} "$@"; }}"#);
        helper.kind = Kind::ExternalShellScript(patient.into());
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Checks that an ssh address can work here, and keeps ssh from asking questions.
pub(super) fn prepare_ssh(repository: &mut Repository, given: Option<&Credentials>) -> Result<()> {
    const USE_HTTPS: &str = "use the repository's https:// address, with a token in credentialsRef";

    ensure!(given.is_none(), "a password or token can't be sent over ssh; {USE_HTTPS}");
    let is_chosen_by_user = repository.config_snapshot().string("core.sshCommand").is_some()
        || env::var_os("GIT_SSH").is_some();
    if !is_chosen_by_user {
        let path = env::var_os("PATH").unwrap_or_default();
        let has_ssh = env::split_paths(&path).any(|folder| folder.join("ssh").is_file());
        ensure!(has_ssh, "there is no ssh program here; {USE_HTTPS}");
        let settings = ["core.sshCommand=ssh -o BatchMode=yes", "ssh.variant=ssh"];
        repository.config_snapshot_mut().append_config(settings, gix::config::Source::Api)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(defined: &str, asker: &str) -> Result<Outcome, &'static str> {
        let folder = tempfile::tempdir().unwrap();
        let repository = gix::init_bare(folder.path()).unwrap();
        let url = Url::try_from(defined).unwrap();
        let given = Credentials { username: None, password: "hunter2".to_owned() };
        let context = Context { url: Some(asker.into()), ..Context::default() };
        Login::new(&repository, &url, Some(&given)).credentials_for(context)
    }

    #[test]
    fn credentials_travel_in_clear_only_on_loopback() {
        for url in ["https://git.example.com/a", "http://localhost:3000/a", "http://[::1]/a"] {
            assert!(answer(url, url).is_ok(), "{url}");
        }
        for url in ["http://git.example.com/a", "http://127.0.0.1.example.com/a"] {
            assert!(answer(url, url).unwrap_err().contains("never sent in clear"), "{url}");
        }
    }
}
