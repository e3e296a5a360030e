//! Pages of lists, some of whose entries a caller may not see or hasn't asked for.

use cairn_model::api::{Page, Paging};

const DEFAULT_LIMIT: usize = 100;
/// So that a search which finds nothing still answers in time.
const MAX_READS: usize = 10;
/// Lambda answers with at most 6 MB, after escaping the body once more.
const MAX_BYTES: usize = 2 << 20;

/// `read` gives up to so many entries after a key, each with its own key. `None` is one to pass over.
pub async fn fill<T: serde::Serialize, F>(
    paging: Paging,
    read: impl Fn(Option<String>, usize) -> F,
) -> anyhow::Result<Page<T>>
where
    F: Future<Output = anyhow::Result<Vec<(String, Option<T>)>>>,
{
    let limit = paging.limit.unwrap_or(DEFAULT_LIMIT).clamp(1, Paging::MAX_LIMIT);
    // The table takes no empty key, and none much longer than this.
    let after = paging.after.filter(|it| (1..=1000).contains(&it.len()));
    let (mut page, mut bytes) = (Page { items: Vec::new(), next: after }, 0);
    for _ in 0..MAX_READS {
        let entries = read(page.next.clone(), limit + 1).await?;
        let is_last = entries.len() <= limit;
        for (key, item) in entries {
            if let Some(item) = item {
                bytes += serde_json::to_vec(&item)?.len();
                if page.items.len() == limit || (bytes > MAX_BYTES && !page.items.is_empty()) {
                    return Ok(page);
                }
                page.items.push(item);
            }
            page.next = Some(key);
        }
        if is_last {
            return Ok(Page { next: None, ..page });
        }
    }
    Ok(page)
}

/// For a list that is at hand whole, in the order of its keys.
pub async fn of<T: serde::Serialize + Clone>(
    paging: Paging,
    all: Vec<(String, T)>,
) -> anyhow::Result<Page<T>> {
    let read = |after: Option<String>, limit| {
        let rest = all.iter().filter(|(key, _)| Some(key) > after.as_ref()).take(limit);
        std::future::ready(Ok(rest.map(|(key, item)| (key.clone(), Some(item.clone()))).collect()))
    };
    fill(paging, read).await
}

/// For a list that keeps its length and its order.
pub async fn by_position<T: serde::Serialize + Clone>(
    paging: Paging,
    all: Vec<T>,
) -> anyhow::Result<Page<T>> {
    of(paging, all.into_iter().enumerate().map(|(at, item)| (format!("{at:08}"), item)).collect())
        .await
}

pub fn all_of<T, U>(entries: Vec<(String, T)>, view: impl Fn(T) -> U) -> Vec<(String, Option<U>)> {
    entries.into_iter().map(|(key, it)| (key, Some(view(it)))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn pages_hold_each_wanted_entry_once_whatever_their_size() {
        let read = async |after: Option<String>, limit| {
            let all =
                (100..200).map(|it: u32| (it.to_string(), it.is_multiple_of(37).then_some(it)));
            Ok(all.filter(|(key, _)| Some(key) > after.as_ref()).take(limit).collect())
        };
        for limit in [1, 2, 3, 100] {
            let (mut found, mut after) = (Vec::new(), None);
            loop {
                let page = fill(Paging { after, limit: Some(limit) }, read).await.unwrap();
                assert!(page.items.len() <= limit);
                found.extend(page.items);
                let Some(next) = page.next else { break };
                after = Some(next);
            }
            assert_eq!(found, [111, 148, 185]);
        }
    }
}
