//! `/metrics`: the replies of `serverStatus` and `clusterStatus` in Prometheus's terms. Nothing is counted here.

mod cluster;
mod router;

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeLabelSet, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;
use serde::de::DeserializeOwned;
use stipple_document::{Code, Error, Result, Writer};

use self::cluster::ClusterStatus;
use self::router::ServerStatus;
use crate::call::Call;
use crate::reply::{Response, whole};

const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// Half of the time that Prometheus gives a scrape by default.
const CLUSTER_WAIT_MS_MAX: i32 = 5000;

#[derive(Debug)]
struct Scrape {
    router: ServerStatus,
    /// Absent if the config server did not answer. The router's own figures matter most just then.
    cluster: Option<ClusterStatus>,
}

pub async fn metrics(mut call: Call) -> Result<Response> {
    call.options(&[]).await?;
    let cluster = match ask(&call, "clusterStatus").await {
        Err(error) if matches!(error.code, Code::MaxTimeMSExpired | Code::HostUnreachable) => None,
        outcome => Some(outcome?),
    };
    let (mut registry, mut page) = (Registry::default(), String::new());
    registry.register_collector(Box::new(Scrape { router: ask(&call, "serverStatus").await?, cluster }));
    text::encode(&mut page, &registry).expect("a string takes any text");
    Ok(whole(CONTENT_TYPE, page))
}

async fn ask<T: DeserializeOwned>(call: &Call, name: &str) -> Result<T> {
    let mut command = Writer::new();
    command.put(name, 1).put("maxTimeMS", CLUSTER_WAIT_MS_MAX);
    let reply = call.run(command).await?;
    bson::deserialize_from_slice(reply.as_bytes())
        .map_err(|error| Error::new(Code::InternalError, format!("cannot read the reply of {name}: {error}")))
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let mut page = Page(encoder);
        self.router.write(&mut page)?;
        let help = "Whether the config server's leader answered this scrape.";
        page.gauge("stipple_cluster_reachable", help, self.cluster.is_some())?;
        self.cluster.iter().try_for_each(|cluster| cluster.write(&mut page))
    }
}

/// Writes families of metrics. A counter's name gets `_total` added.
struct Page<'a>(DescriptorEncoder<'a>);

impl Page<'_> {
    fn gauge(&mut self, name: &str, help: &str, value: impl Into<f64>) -> fmt::Result {
        self.0.encode_descriptor(name, help, None, MetricType::Gauge)?.encode_gauge(&value.into())
    }

    fn counter(&mut self, name: &str, help: &str, value: f64) -> fmt::Result {
        let mut metric = self.0.encode_descriptor(name, help, None, MetricType::Counter)?;
        metric.encode_counter::<NoLabelSet, _, f64>(&value, None)
    }

    fn gauges<L: EncodeLabelSet, V: Into<f64>>(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (L, V)>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, MetricType::Gauge)?;
        samples.into_iter().try_for_each(|(labels, value)| family.encode_family(&labels)?.encode_gauge(&value.into()))
    }

    fn counters<L: EncodeLabelSet>(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (L, f64)>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, MetricType::Counter)?;
        samples.into_iter().try_for_each(|(labels, value)| {
            family.encode_family(&labels)?.encode_counter::<NoLabelSet, _, f64>(&value, None)
        })
    }
}
