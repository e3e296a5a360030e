//! A target's page, and revealing its sensitive outputs.

use axum::extract::{Path, Query};
use axum::{Form, Json};
use cairn_console::pages::target::{self as view, Content, Tab, TargetQuery};
use cairn_model::TargetName;
use cairn_model::access::Action;
use cairn_model::api::{InventoryFilter, Paging, TargetFilter};
use cairn_model::inventory::Inventory;
use cairn_model::target::Target;

use super::guard::Visit;
use super::{Answer, page, rows_after};
use crate::error::ApiError;
use crate::{runs, targets};

pub async fn show(visit: Visit, Query(query): Query<TargetQuery>) -> Answer {
    answer(&visit, &query, false).await
}

/// The values are in this answer only, so that no address shows them without a new audit entry.
pub async fn reveal(visit: Visit, Form(query): Form<TargetQuery>) -> Answer {
    visit.caller().require(&visit.api(), Action::Reveal, &query.name.stack).await?;
    answer(&visit, &TargetQuery { tab: None, ..query }, true).await
}

async fn answer(visit: &Visit, query: &TargetQuery, is_revealed: bool) -> Answer {
    let (name, paging) = (&query.name, Query(rows_after(query.after.clone())));
    let target = known(visit, name).await?;
    let content = match query.tab.unwrap_or_default() {
        Tab::Outputs => Content::Outputs {
            inventory: inventory(
                visit,
                &target,
                InventoryFilter { show_secrets: is_revealed, ..Default::default() },
            )
            .await?,
            may_reveal: visit.may(Action::Reveal, &name.stack).await?,
            is_revealed,
        },
        Tab::Resources => Content::Resources(
            inventory(visit, &target, InventoryFilter { resources: true, ..Default::default() })
                .await?,
        ),
        Tab::History => {
            let Json(page) = runs::list(visit.api(), visit.caller(), only(name), paging).await?;
            Content::History(page.items, page.next)
        }
        Tab::State => {
            let Json(page) =
                targets::state_versions(visit.api(), visit.caller(), only(name), paging).await?;
            Content::State(page.items, page.next)
        }
    };
    let target = targets::view(target);
    let latest = match target.latest_run.clone() {
        Some(id) => Some(runs::show(visit.api(), visit.caller(), Path(id)).await?.0),
        None => None,
    };
    let target = view::Target { view: &target, latest: latest.as_ref(), query, content: &content };
    Ok(page(view::page(&visit.frame, &target)))
}

fn only(name: &TargetName) -> Query<TargetFilter> {
    Query(TargetFilter { name: Some(name.clone()) })
}

/// A target that has only been planned has no record, but its runs link here all the same.
async fn known(visit: &Visit, name: &TargetName) -> Result<Target, ApiError> {
    let (api, caller) = (visit.api(), visit.caller());
    caller.require(&api, Action::View, &name.stack).await?;
    if let Some(target) = api.store.find::<Target>(name).await? {
        return Ok(target);
    }
    let history =
        runs::list(visit.api(), visit.caller(), only(name), Query(rows_after(None))).await?;
    if history.items.is_empty() {
        // This fails for a name that means nothing.
        _ = targets::list(api, caller, only(name), Query(Paging::default())).await?;
    }
    Ok(Target::new(name.clone()))
}

async fn inventory(
    visit: &Visit,
    target: &Target,
    kind: InventoryFilter,
) -> Result<Inventory, ApiError> {
    let mut after = None;
    while target.applied.is_some() {
        let filter = Query(InventoryFilter { name: Some(target.name.clone()), ..kind });
        let Json(page) =
            targets::inventories(visit.api(), visit.caller(), filter, Query(rows_after(after)))
                .await?;
        if let Some(holding) = page.items.into_iter().find(|it| it.name == target.name) {
            return Ok(holding.inventory);
        }
        let Some(next) = page.next else { break };
        after = Some(next);
    }
    Ok(Inventory::default())
}
