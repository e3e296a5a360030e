//! Small pieces that several pages share.

use std::borrow::Cow;

use cairn_model::plan::Counts;
use cairn_model::run::Status;
use cairn_model::snapshot::Commit;
use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};

/// The class that colours a status. The words always say it too.
pub fn tone(status: Status) -> &'static str {
    match status {
        _ if status.is_success() => "good",
        _ if status.is_in_progress() => "busy",
        Status::Failed | Status::Held => "bad",
        Status::AwaitingApproval => "warn",
        Status::Drifted => "drift",
        _ => "idle",
    }
}

pub fn status(status: Status) -> Markup {
    html! { span class={ "badge " (tone(status)) } { (status) } }
}

pub fn counts(counts: Counts) -> Markup {
    let parts =
        [("add", "+", counts.add), ("change", "~", counts.change), ("remove", "−", counts.remove)];
    html! {
        @if counts != Counts::default() {
            span.counts role="img" aria-label=(counts) title=(counts) {
                @for (class, mark, count) in parts {
                    @if count > 0 { span class=(class) { (mark) (number(count)) } }
                }
            }
        }
    }
}

pub fn commit(commit: &Commit) -> Markup {
    html! {
        code title=(commit.id) { (commit.id.get(..7).unwrap_or(&commit.id)) }
        " " (clip(&commit.subject, 200))
    }
}

pub fn time(at: Timestamp, now: Timestamp) -> Markup {
    let seconds = now.duration_since(at).as_secs();
    let distance = match seconds.unsigned_abs() as usize {
        0..60 => None,
        seconds @ 60..3600 => Some(format!("{} min", seconds / 60)),
        seconds @ 3600..86_400 => Some(format!("{} h", seconds / 3600)),
        seconds => Some(plural(seconds / 86_400, "day")),
    };
    html! {
        time datetime=(at) title=(exact_time(at)) {
            @match distance {
                None => "just now",
                Some(distance) if seconds < 0 => { "in " (distance) }
                Some(distance) => { (distance) " ago" }
            }
        }
    }
}

pub fn exact_time(at: Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

pub fn duration(duration: SignedDuration) -> String {
    match duration.as_secs().max(0) {
        0..10 => format!("{:.1} s", duration.as_secs_f64().max(0.0)),
        seconds @ 10..60 => format!("{seconds} s"),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn number(count: usize) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// Ends a list of which only the first `shown` entries are listed.
pub fn and_more(total: usize, shown: usize) -> Markup {
    html! { @if total > shown { span.quiet { " and " (number(total - shown)) " more" } } }
}

/// At most `bytes` of `text`, and an ellipsis if there was more.
pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes)]).into()
}

/// One of Cairn's own messages, in which backticks mark commands.
pub fn prose(text: &str) -> Markup {
    let text = clip(text, 16 << 10);
    let is_balanced = text.matches('`').count().is_multiple_of(2);
    html! {
        @if is_balanced {
            @for (index, part) in text.split('`').enumerate() {
                @if index % 2 == 1 { code { (part) } } @else { (part) }
            }
        } @else { (text) }
    }
}

pub fn notice(tone: &str, text: &str) -> Markup {
    html! { p class={ "notice " (tone) } { (prose(text)) } }
}

/// Stands where a list would be, and says what to do next.
pub fn empty(title: &str, next_step: &str) -> Markup {
    html! { div.empty { h3 { (title) } p { (prose(next_step)) } } }
}

/// Whether `text` has every word of `search`, in any case.
pub fn matches(text: &str, search: Option<&str>) -> bool {
    search.is_none_or(|search| {
        let text = text.to_lowercase();
        search.to_lowercase().split_whitespace().all(|word| text.contains(word))
    })
}

pub fn search_box(label: &str, value: Option<&str>) -> Markup {
    html! {
        input type="search" name="q" value=[value] placeholder=(label) aria-label=(label)
            aria-keyshortcuts="/" autocomplete="off";
    }
}

pub fn table(headings: &[&str], rows: Markup) -> Markup {
    html! {
        table {
            thead { tr { @for heading in headings { th scope="col" { (heading) } } } }
            tbody { (rows) }
        }
    }
}

/// Links to the neighbours of a page. There is nothing when it has none.
pub fn pager(place: &str, links: &[(&str, Option<String>)]) -> Markup {
    html! {
        @if links.iter().any(|(_, link)| link.is_some()) {
            nav.pager aria-label="Pages" {
                span { (place) }
                @for (label, link) in links {
                    @if let Some(link) = link { a.button href=(link) { (label) } }
                }
            }
        }
    }
}

/// Page `wanted` of `items`, counted from 1, and its pager. Past the end, it is the last page.
pub fn paged<T>(
    items: &[T],
    size: usize,
    wanted: Option<usize>,
    link: impl Fn(usize) -> String,
) -> (&[T], Markup) {
    let last = items.len().div_ceil(size).max(1);
    let page = wanted.unwrap_or(1).clamp(1, last);
    let (start, end) = ((page - 1) * size, items.len().min(page * size));
    let links = [
        ("Previous", (page > 1).then(|| link(page - 1))),
        ("Next", (page < last).then(|| link(page + 1))),
    ];
    (&items[start..end], pager(&span_of(start, end, items.len()), &links))
}

pub fn span_of(start: usize, end: usize, total: usize) -> String {
    format!("{}–{} of {}", number(start + 1), number(end), number(total))
}
