//! What is deleted when it leaves a service's files, and what is not.

use crate::{Site, config_map};

#[test]
fn only_what_the_service_applied_and_still_has_is_pruned() {
    let site = Site::new("prune");
    site.define("app", "approval: false").write("app/stays.yaml", config_map("stays", "a: b"));
    let leaving = ["pruned", "remade", "kept", "moved"].map(|name| config_map(name, "a: b"));
    site.write("app/leaving.yaml", leaving.concat());
    site.apply();
    site.kubectl(&["create", "configmap", "foreign"]);
    site.kubectl(&["delete", "configmap/remade"]);
    site.kubectl(&["create", "configmap", "remade"]);
    site.kubectl(&["annotate", "configmap/kept", "helm.sh/resource-policy=keep"]);
    site.define("heir", "approval: false").write("heir/map.yaml", config_map("moved", "a: b"));
    let takeover =
        site.cairn(&["apply", "heir", "--json"]).exits(3).says("taken over from the service app");
    site.approve(&takeover).succeeds();

    site.remove("app/leaving.yaml");
    site.cairn(&["apply", "app"]).succeeds().says("0 to add, 0 to change, 1 to remove");
    assert!(site.get("configmap/pruned").is_null());
    for name in ["stays", "foreign", "remade", "kept", "moved"] {
        assert!(site.get(&format!("configmap/{name}")).is_object(), "{name}");
    }
}

#[test]
fn an_empty_render_prunes_nothing_without_a_person() {
    let site = Site::new("empty");
    site.define("app", "approval: false\nconfiguration: {state: active}");
    let guarded = format!(
        "{{% if configuration.state == 'active' %}}\n{}{{% endif %}}",
        config_map("map", "a: b")
    );
    site.write("app/map.yaml.liquid", guarded);
    site.cairn(&["apply"]).succeeds();

    site.edit("app.yaml", "active", "idle");
    let waiting = site.cairn(&["apply", "--json"]).exits(3).says("renders nothing");
    assert!(site.get("configmap/map").is_object());
    site.approve(&waiting).succeeds();
    assert!(site.get("configmap/map").is_null());
}

#[test]
fn what_a_failed_apply_left_is_pruned_later() {
    let site = Site::new("partial");
    site.define("app", "").write("app/a.yaml", config_map("first", "a: b"));
    let astray = config_map("second\n  namespace: nowhere", "a: b");
    site.write("app/b.yaml", astray);
    site.cairn(&["apply", "--yes"]).exits(1).says("nowhere");
    assert!(site.get("configmap/first").is_object());

    site.remove("app/b.yaml").write("app/a.yaml", config_map("third", "a: b"));
    site.apply().says("- ConfigMap partial/first");
    assert!(site.get("configmap/first").is_null());
}

#[test]
fn a_change_by_hand_that_is_then_committed_is_no_drift() {
    let site = Site::new("adopt");
    site.define("app", "").write("app/a.yaml", config_map("map", "a: old"));
    site.apply();
    site.kubectl(&["patch", "configmap/map", "--patch", r#"{"data": {"a": "new"}}"#]);
    site.edit("app/a.yaml", "old", "new");
    site.apply().says("only records");
    site.cairn(&["drift"]).succeeds();
}

#[test]
fn a_deleted_service_keeps_its_objects_until_a_person_approves() {
    let site = Site::new("deleted");
    site.define("app", "approval: false").write("app/a.yaml", config_map("map", "a: b"));
    site.apply();
    site.remove("app.yaml").remove("app");
    let waiting = site.cairn(&["apply", "--json"]).exits(3).says("- ConfigMap deleted/map");
    site.approve(&waiting).succeeds();
    assert!(site.get("configmap/map").is_null());
}
