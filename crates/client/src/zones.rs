//! A collection's zone rules, as `config.tags` lists them.

use bson::{Document, doc};
use futures_util::TryStreamExt;
use serde::de::IgnoredAny;

use crate::{Collection, Result};

impl Collection {
    /// In the order in which they were given, which decides between regions that overlap.
    pub async fn zone_rules(&self) -> Result<Vec<Document>> {
        let tags = self.client.driver().database("config").collection("tags");
        let rules = tags.find(doc! {"ns": self.namespace()}).sort(doc! {"_id": 1}).projection(doc! {"_id": 0, "ns": 0});
        Ok(rules.await?.try_collect().await?)
    }

    /// Gives rules that [`Collection::zone_rules`] listed. It may be repeated.
    pub async fn add_zone_rules(&self, rules: &[Document]) -> Result<()> {
        for rule in rules {
            let name = match (rule.contains_key("region"), rule.contains_key("min")) {
                (true, _) => "updateZoneRegion",
                (_, true) => "updateZoneKeyRange",
                _ => "updateZoneAge",
            };
            let mut command = doc! {name: self.namespace()};
            command.extend(rule.clone().into_iter().map(|(name, value)| (name.replace("tag", "zone"), value)));
            self.client.ask_admin::<IgnoredAny>(command).await?;
        }
        Ok(())
    }
}
