//! A setting that may be left to taskmine.

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A value, or the word `auto`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Auto<T>(Option<T>);

impl<T> Auto<T> {
    pub fn given(&self) -> Option<&T> {
        self.0.as_ref()
    }
}

impl<T: Serialize> Serialize for Auto<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Some(value) => value.serialize(serializer),
            None => serializer.serialize_str("auto"),
        }
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Auto<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = toml::Value::deserialize(deserializer)?;
        if value.as_str() == Some("auto") {
            return Ok(Self(None));
        }
        value
            .try_into()
            .map(|value| Self(Some(value)))
            .map_err(|error| D::Error::custom(error.message()))
    }
}
