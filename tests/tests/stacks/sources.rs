//! Modules and nested stacks from git and from a private registry, both served on loopback.

use std::fs;
use std::path::PathBuf;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use cairn_tests::{Outcome, Project};
use indoc::{formatdoc, indoc};
use serde_json::json;

use crate::{ITEM, PET, RANDOM_AND_TLS, Shop, changes, component, output};

const TOKEN: &str = "registry-token";

/// One git repository over git's "dumb" HTTP protocol, and a module registry that points into it.
struct Server {
    url: String,
    _library: Project,
    _runtime: tokio::runtime::Runtime,
}

impl Server {
    fn start() -> Self {
        let library = Project::named("library");
        let strict = "terraform { required_version = \">= 1.99\" }\n";
        library
            .write("item/main.tf", ITEM)
            .write("item/versions.tf", strict)
            .write("pet/main.tf", PET);
        library.write(
            "item/more.tf",
            "variable \"required\" {}\nmodule \"child\" { source = \"../child\" }\n",
        );
        library.write("child/main.tf", strict);
        let site = component("inner", "../item", "inputs = { value = \"nested\", required = 1 }");
        library
            .write("site/main.tfcomponent.hcl", site + &output("value", "component.inner.stored"));
        for args in [
            "init --quiet",
            "add .",
            "commit --quiet --message Modules",
            "tag v1.2.0",
            "update-server-info",
        ] {
            library.git(&args.split(' ').collect::<Vec<_>>());
        }

        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let location = format!("git::{url}/library.git?ref=v1.2.0");
        let versions = json!({ "modules": [{ "versions": [{ "version": "1.2.0" }] }] });
        let routes = Router::new()
            .route("/library.git/{*file}", get(repository_file))
            .route(
                "/modules/acme/library/any/versions",
                get(async move |headers| authorised(headers).map(|()| axum::Json(versions))),
            )
            .route(
                "/modules/acme/library/any/1.2.0/download",
                get(async move |headers| {
                    authorised(headers)
                        .map(|()| (StatusCode::NO_CONTENT, [("X-Terraform-Get", location)]))
                }),
            )
            .with_state(library.path(".git"));
        runtime.spawn(axum::serve(listener, routes).into_future());
        Self { url, _library: library, _runtime: runtime }
    }

    fn git(&self, folder: &str) -> String {
        format!("git::{}/library.git//{folder}?ref=v1.2.0", self.url)
    }
}

async fn repository_file(
    State(folder): State<PathBuf>,
    Path(file): Path<String>,
) -> Result<Vec<u8>, StatusCode> {
    fs::read(folder.join(file)).map_err(|_| StatusCode::NOT_FOUND)
}

fn authorised(headers: HeaderMap) -> Result<(), StatusCode> {
    let given =
        headers.get("authorization").is_some_and(|value| *value == format!("Bearer {TOKEN}"));
    given.then_some(()).ok_or(StatusCode::UNAUTHORIZED)
}

#[test]
fn modules_and_nested_stacks_come_from_git_and_are_checked_once_downloaded() {
    let server = Server::start();
    let components = [
        component(
            "computed",
            &server.git("item"),
            "inputs = { for name in [\"required\"] : name => 1 }",
        ),
        format!("stack \"site\" {{\n  source = \"{}\"\n}}\n", server.git("site")),
        output("values", "[component.computed.stored, stack.site.value]"),
    ];
    let shop = Shop::with(&components.concat());
    shop.cairn(&["validate"]).succeeds();
    let waiting = shop.cairn(&["apply", "--json"]).exits(3);
    assert_eq!(changes(&waiting), [2, 0, 0]);
    shop.cairn(&["approve", crate::run(&waiting, "shop:dev")["id"].as_str().unwrap()]).succeeds();
    assert_eq!(shop.outputs()["values"], json!(["default", "nested"]));

    shop.components(&(components.concat() + &component("pet", &server.git("pet"), "")));
    shop.plan().exits(1).says("component.pet doesn't pass the provider `random`");
}

#[test]
fn a_private_registry_is_read_with_the_token_from_the_environment() {
    let server = Server::start();
    let shop = Shop::with(
        &(RANDOM_AND_TLS.to_owned()
            + indoc! {r#"
        provider "random" "this" {}
        component "pet" {
          source    = "registry.cairn.test/acme/library/any//pet"
          version   = "~> 1.0"
          providers = { random = provider.random.this }
        }
    "#}),
    );
    // The `host` block stands in for service discovery, so the name is never looked up.
    let mirror =
        fs::read_to_string(cairn_tests::tools::workspace_root().join(".tools/tofurc")).unwrap();
    let settings = formatdoc! {r#"
        {mirror}
        host "registry.cairn.test" {{
          services = {{ "modules.v1" = "{}/modules/" }}
        }}
    "#, server.url};
    fs::write(shop.outside("tofurc"), settings).unwrap();
    let apply = |token: &str| {
        let mut command = shop.cairn_command(&["apply", "--yes", "--json"]);
        Outcome::of(
            command
                .env("TF_CLI_CONFIG_FILE", shop.outside("tofurc"))
                .env("TF_TOKEN_registry_cairn_test", token),
        )
    };
    apply("wrong").exits(1).says("401").says("main.tfcomponent.hcl:6");
    assert_eq!(changes(&apply(TOKEN).succeeds()), [1, 0, 0]);
}
