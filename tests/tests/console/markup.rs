//! Markup in names, values and logs stays text.

use cairn_tests::browser::Browser;
use cairn_tests::{Project, wait_for};
use indoc::formatdoc;

const MARKUP: &str = "<img src=x id=injected>'&amp;";

#[test]
fn markup_stays_text_on_every_page() {
    let (project, name) = (Project::named("estate"), format!("a b/\"{MARKUP}?#%2F"));
    let root = formatdoc! {r#"
        resource "terraform_data" "it" {{
          for_each = toset(["{MARKUP}"])
          input    = "</pre></script>{MARKUP}"
          provisioner "local-exec" {{
            command = "printf '\\033[35m%s\\033[0m\\n' \"$TEXT\""
            environment = {{ TEXT = "loud {MARKUP}" }}
          }}
        }}
        output "value" {{
          value = "{MARKUP}"
        }}
    "#};
    project.write(&format!("{name}/main.tf"), root).write("other/main.tf", crate::root("hello"));
    project.cairn(&["apply", "--yes"]).succeeds();
    let mut server = project.cairn_in_background(&["serve", "--listen", "127.0.0.1:0"]);
    let link = server.wait_until("the sign-in link", |printed| {
        let (_, rest) = printed.stderr.split_once("works once: ")?;
        Some(rest.split_once('\n')?.0.to_owned())
    });

    let browser = Browser::start();
    let shows = |selector, text: &str| {
        browser.sees(selector, text);
        assert_eq!(browser.texts("#injected, main img, main script"), [""; 0], "{selector}");
    };
    browser.open(&link);
    shows("td.name", &name);
    browser.choose("td.name a", &name);
    shows("h1", &name);
    shows("td .value", MARKUP);
    browser.choose(".tabs a", "Resources");
    shows("#resources code", MARKUP);
    browser.choose(".tabs a", "State versions");
    browser.choose("td.wide:not(:has(code)) a", "-");
    shows(".address", MARKUP);
    shows("ins", &format!("</pre></script>{MARKUP}"));
    shows("#log", &format!("loud {MARKUP}"));
    browser.choose(".facts a", "Rollout");
    shows("svg title", &name);
    browser.choose("nav a", "Audit log");
    shows("#entries td", &name);
    browser.screenshot("audit");
    browser.press(format!("/\">{MARKUP}"));
    shows(".empty", "No entries");
    assert_eq!(browser.complaints(), [""; 0]);

    // Were markup ever to get through, the policy would still keep it from running.
    browser.evaluate(
        "document.body.insertAdjacentHTML('beforeend', '<img src=x onerror=window.ran=1>')",
    );
    wait_for("the policy's complaint", || {
        browser.complaints().into_iter().find(|it| it.contains("Content Security Policy"))
    });
    assert!(browser.evaluate("window.ran").is_null());
}
