//! What every request for a page passes through: its session, its CSRF token, and its errors.

use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use cairn_console::pages::access;
use cairn_console::{Frame, Visitor};
use cairn_model::access::Action;
use cairn_model::api::{ErrorBody, TokenKind};
use cairn_model::{Digest, StackName};
use serde::Deserialize;

use super::cookies::Cookie;
use super::{Answer, bare_frame, page};
use crate::error::ApiError;
use crate::{Api, Caller, State, tokens};

const LARGEST_FORM: usize = 64 << 10;

pub struct Session {
    api: Arc<Api>,
    caller: Caller,
    pub frame: Frame,
}

pub type Visit = Extension<Arc<Session>>;

impl Session {
    /// This and the caller are the first arguments of each of the API's handlers.
    pub fn api(&self) -> State {
        axum::extract::State(self.api.clone())
    }

    pub fn caller(&self) -> Caller {
        self.caller.clone()
    }

    pub fn token_id(&self) -> String {
        self.caller.token.as_ref().map(|it| it.view.id.clone()).unwrap_or_default()
    }

    pub async fn may(&self, action: Action, stack: &StackName) -> anyhow::Result<bool> {
        self.caller.may(&self.api, action, stack).await
    }

    async fn of(api: &Arc<Api>, cookie: Option<String>) -> Result<Self, ApiError> {
        let token = cookie.ok_or_else(tokens::not_valid)?;
        let caller = Caller::of_token(api, &token, TokenKind::Session).await?;
        let visitor = Visitor {
            name: caller.user.name.clone(),
            may_audit: caller.may_everywhere(Action::Manage),
            // Only who has the cookie can work this out, and it gives the cookie away to nobody.
            csrf_token: Digest::of_json(&("csrf", token)).to_string(),
        };
        Ok(Self {
            api: api.clone(),
            caller,
            frame: Frame { visitor: Some(visitor), ..bare_frame(api) },
        })
    }
}

pub async fn admit(api: State, request: Request, next: Next) -> Response {
    let (url, bare) = (&api.installation.url, bare_frame(&api));
    let referrer = request.headers().get(header::REFERER).and_then(|it| it.to_str().ok());
    let back = referrer.filter(|it| it.starts_with(&format!("{url}/")));
    let back = back.map_or_else(|| bare.site.path("/"), String::from);
    match Session::of(&api, Cookie::session(url).read(request.headers())).await.map(Arc::new) {
        Ok(session) => {
            let response = serve(session.clone(), request, next).await.into_response();
            explained(&session.frame, response, &back).await
        }
        Err(error) if error.status == StatusCode::UNAUTHORIZED => {
            // A form is never sent again by itself, so its sender returns to the page that had it.
            let wanted = request.uri().path_and_query().map(|it| it.as_str());
            let next = if request.method().is_safe() { wanted } else { back.strip_prefix(url) };
            let next = next.filter(|it| *it != "/");
            Redirect::to(&bare.site.link("/sign-in", &[("next", next)])).into_response()
        }
        Err(error) => explained(&bare, error.into_response(), &back).await,
    }
}

async fn serve(session: Arc<Session>, mut request: Request, next: Next) -> Answer {
    #[derive(Deserialize)]
    struct Guarded {
        csrf: String,
    }
    if !request.method().is_safe() {
        let form = to_bytes(std::mem::take(request.body_mut()), LARGEST_FORM).await;
        let form = form
            .map_err(|_| ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "the form is too large"))?;
        let given = serde_urlencoded::from_bytes(&form).map(|it: Guarded| Digest::of(it.csrf));
        let expected = session.frame.visitor.as_ref().map(|it| Digest::of(&it.csrf_token));
        if !given.is_ok_and(|given| Some(given) == expected) {
            return Err(ApiError::forbidden(
                "the form did not come from a page of this session, so nothing was done; reload the page and try again",
            ));
        }
        *request.body_mut() = Body::from(form);
    }
    request.extensions_mut().insert(session);
    Ok(next.run(request).await)
}

/// The API's errors are JSON, and those of a malformed request are text. Both become a page.
async fn explained(frame: &Frame, response: Response, back: &str) -> Response {
    let status = response.status();
    if status < StatusCode::BAD_REQUEST {
        return response;
    }
    let body = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
    let message = serde_json::from_slice::<ErrorBody>(&body)
        .map_or_else(|_| String::from_utf8_lossy(&body).into_owned(), |it| it.error);
    let title = match status {
        StatusCode::FORBIDDEN => "That isn't allowed",
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::CONFLICT => "Things have moved on",
        _ if status.is_client_error() => "That request isn't right",
        _ => "Something went wrong",
    };
    (status, page(access::error(frame, title, &message, back))).into_response()
}
