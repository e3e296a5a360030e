//! GitRepository and HelmRepository.

use cairn_model::ObjectRef;
use cairn_model::definition::Repository;
use cairn_model::service::HelmRepository;

use super::{RECONCILIATION, with_spec};
use crate::document::{Kind, Metadata, reference};
use crate::field::Field;
use crate::field::Unsupported::{self, Ignored, Refused};

pub(crate) fn repository(document: &Field) -> Option<(ObjectRef, Repository)> {
    let document = with_spec(document)?;
    let metadata = Metadata::read(&document);
    let name = metadata.as_ref().and_then(Metadata::reference);
    let spec = document.require("spec")?.plural_object(
        &["url", "credentialsRef", "planOnly"],
        &[RECONCILIATION, Refused("connectionRef", "name a Secret with a token in credentialsRef")],
    )?;
    let namespace = metadata.map(|metadata| metadata.namespace).unwrap_or_default();
    let credentials =
        spec.get("credentialsRef").and_then(|field| reference(field, Kind::Secret, &namespace));
    let is_plan_only = spec.get("planOnly").and_then(Field::boolean).unwrap_or(false);
    let url = spec.require("url")?.parse()?;
    Some((name?, Repository { url, credentials, is_plan_only }))
}

const USE_A_PASSWORD: &str = "name a Secret with a username and a password in secretRef";

/// Plural's and Flux's.
const HELM_UNSUPPORTED: [Unsupported; 11] = [
    RECONCILIATION,
    Ignored("interval", "each service's own interval says how often its chart is looked up"),
    Ignored("timeout", "Cairn waits 30s for a repository"),
    Ignored("type", "the address says whether it is a registry"),
    Ignored("provider", "only secretRef gives credentials"),
    Ignored("accessFrom", "any service may name it"),
    Refused("auth", USE_A_PASSWORD),
    Refused("certSecretRef", USE_A_PASSWORD),
    Refused("insecure", "serve the registry over TLS"),
    Refused("passCredentials", "serve the charts from the repository's own host"),
    Refused("suspend", "pin the services' versions instead"),
];

pub(crate) fn helm_repository(document: &Field) -> Option<(ObjectRef, HelmRepository)> {
    let document = with_spec(document)?;
    let metadata = Metadata::read(&document);
    let spec = document.require("spec")?.plural_object(&["url", "secretRef"], &HELM_UNSUPPORTED)?;
    let name = metadata?.reference()?;
    let secret = spec.get("secretRef");
    let repository = HelmRepository {
        url: chart_url(spec.require("url")?)?,
        credentials: secret.and_then(|field| reference(field, Kind::Secret, &name.namespace)),
    };
    if let Some(field) =
        secret.filter(|_| repository.url.starts_with("http:") && !repository.is_on_loopback())
    {
        field.error("would be sent in clear; use the repository's https:// address");
    }
    Some((name, repository))
}

pub(super) fn chart_url(field: &Field) -> Option<String> {
    let url = field.word()?.trim_end_matches('/').to_owned();
    let host = ["https://", "http://", "oci://"].iter().find_map(|it| url.strip_prefix(it));
    let host = host.or_else(|| field.fail("must start with https://, http:// or oci://"))?;
    let has_login = host.split('/').next().is_some_and(|it| it.contains('@'));
    field.ensure(url, !has_login, "can't hold credentials; use a HelmRepository with a secretRef")
}
