//! What an agent's tokens cost.

use serde::{Deserialize, Serialize, Serializer};
use utoipa::ToSchema;
use wakeline_base::error::Error;
use wakeline_base::limits;

use crate::work::runs::Usage;

/// A token can cost less than a millionth, so a price is kept in this many parts of one.
const PARTS: u64 = 1_000_000;

/// Millionths for each token, to six decimal places.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    #[schema(value_type = f64)]
    input: Price,
    #[schema(value_type = f64)]
    output: Price,
    /// For input that is read from the provider's prompt cache. The default is `input`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>)]
    cached_input: Option<Price>,
    /// For input that is written to that cache. The default is `input`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>)]
    cache_write: Option<Price>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(try_from = "f64")]
struct Price(u64);

impl TryFrom<f64> for Price {
    type Error = Error;

    fn try_from(micros: f64) -> Result<Self, Error> {
        if !(0.0..=limits::PRICE_MICROS).contains(&micros) {
            return Err(Error::invalid(format!("give 0 to {} millionths", limits::PRICE_MICROS)));
        }
        Ok(Self((micros * PARTS as f64).round() as u64))
    }
}

impl Serialize for Price {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 % PARTS {
            0 => serializer.serialize_u64(self.0 / PARTS),
            _ => serializer.serialize_f64(self.0 as f64 / PARTS as f64),
        }
    }
}

impl Prices {
    /// Returns the cost of some tokens, rounded up to a whole millionth.
    pub(crate) fn of(self, usage: Usage) -> i64 {
        let parts = |price: Price, tokens: u64| u128::from(price.0) * u128::from(tokens);
        let parts = parts(self.input, usage.uncached_input_tokens().unwrap_or(0))
            + parts(self.cached_input.unwrap_or(self.input), usage.cached_input_tokens)
            + parts(self.cache_write.unwrap_or(self.input), usage.cache_write_tokens)
            + parts(self.output, usage.output_tokens);
        parts.div_ceil(PARTS.into()).min(limits::BALANCE_MICROS as u128) as i64
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::body;

    #[test]
    fn a_fraction_is_exact_until_the_sum_is_rounded_up() {
        let typed = json!({ "input": 0.1, "output": 15 });
        let prices: Prices =
            wakeline_store::decode(&wakeline_store::encode(&body::<Prices>(typed.clone()))).unwrap();
        let cost = |input_tokens, output_tokens| {
            prices.of(Usage { input_tokens, output_tokens, ..Usage::default() })
        };

        assert_eq!(json!(prices), typed);
        assert_eq!([cost(30, 0), cost(31, 2), cost(0, 0)], [3, 34, 0]);
        assert_eq!(cost(u64::MAX, u64::MAX), limits::BALANCE_MICROS);
    }
}
