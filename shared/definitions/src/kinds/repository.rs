use cairn_model::ObjectRef;
use cairn_model::definition::Repository;

use super::{RECONCILIATION, with_spec};
use crate::document::{Kind, Metadata, reference};
use crate::field::Field;
use crate::field::Unsupported::Refused;

pub(crate) fn repository(document: &Field) -> Option<(ObjectRef, Repository)> {
    let document = with_spec(document)?;
    let metadata = Metadata::read(&document);
    let name = metadata.as_ref().and_then(Metadata::reference);
    let spec = document.require("spec")?.plural_object(
        &["url", "credentialsRef"],
        &[RECONCILIATION, Refused("connectionRef", "name a Secret with a token in credentialsRef")],
    )?;
    let namespace = metadata.map(|metadata| metadata.namespace).unwrap_or_default();
    let credentials =
        spec.get("credentialsRef").and_then(|field| reference(field, Kind::Secret, &namespace));
    let url = spec.require("url")?.parse()?;
    Some((name?, Repository { url, credentials }))
}
