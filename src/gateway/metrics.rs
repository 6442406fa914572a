//! The gateway's Prometheus metrics: what each namespace takes of models and caches.

use std::sync::LazyLock;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;

use crate::protocol::CacheUse;
use crate::protocol::metrics::{self, Labels, of_namespace};
use crate::review::outcome::cost::Cost;

const PORT: u16 = 8084;

pub static METRICS: LazyLock<GatewayMetrics> = LazyLock::new(GatewayMetrics::new);

pub struct GatewayMetrics {
    registry: Registry,
    tokens: Family<Labels, Counter>,
    cache_lookups: Family<Labels, Counter>,
}

impl GatewayMetrics {
    fn new() -> Self {
        let (tokens, cache_lookups) = (Family::default(), Family::default());
        let mut registry = Registry::with_prefix("reviewrun");
        registry.register("tokens", "Tokens of the model calls that were answered", tokens.clone());
        registry.register("cache_lookups", "Cache entries that reviewers found or missed", cache_lookups.clone());
        Self { registry, tokens, cache_lookups }
    }

    /// The kinds add up to all tokens.
    pub fn count_tokens(&self, namespace: &str, cost: Cost) {
        let uncached = cost.input_tokens.saturating_sub(cost.cached_tokens);
        for (kind, tokens) in
            [("input", uncached), ("cached_input", cost.cached_tokens), ("output", cost.output_tokens)]
        {
            self.tokens.get_or_create(&of_namespace(namespace, &[("kind", kind)])).inc_by(tokens.into());
        }
    }

    pub fn count_cache_use(&self, namespace: &str, used: CacheUse) {
        for (result, lookups) in [("hit", used.hits), ("miss", used.misses)] {
            self.cache_lookups.get_or_create(&of_namespace(namespace, &[("result", result)])).inc_by(lookups.into());
        }
    }
}

pub async fn serve() -> anyhow::Result<()> {
    metrics::serve(PORT, &METRICS.registry).await
}
